/* The conversions that the generated bindings of Cupric's C API call. tools/extension/conversions.py says
 * which is for which C type. A reader gives 0, or -1 with an exception that names `argument`. What it stores
 * is valid until the scope ends. */
#ifndef CUPRIC_PYTHON_C_API_CONVERT_H
#define CUPRIC_PYTHON_C_API_CONVERT_H

#include "python/c_api/c_api.h"
#include "python/common/compiling.h"

/* As CALL_WITHOUT_GIL, and the interpreter's exit waits for the call. */
#define CALL_COMPILER_WITHOUT_GIL(state, call)        \
    ({                                                \
        compiling_begin();                            \
        CALL_WITHOUT_GIL(state, compiling_end(call)); \
    })

/* Numbers. Only read_int takes a negative one. */
int read_bool(scope *here, PyObject *object, const char *argument, bool *value);
int read_int(scope *here, PyObject *object, const char *argument, int *value);
int read_count(scope *here, PyObject *object, const char *argument, int *value);
int read_unsigned(scope *here, PyObject *object, const char *argument, unsigned *value);
int read_size(scope *here, PyObject *object, const char *argument, size_t *value);

/* An instance of the bindings' class `type`. `target` points to a function pointer. */
int read_callback(scope *here, PyObject *object, const char *argument, const char *type, void *target);

int read_text(scope *here, PyObject *object, const char *argument, const char **text);
int read_path(scope *here, PyObject *object, const char *argument, const char **path);
/* The list ends with a null. */
int read_texts(scope *here, PyObject *object, const char *argument, const char *const **texts);
/* A str or a buffer, which may hold NULs. `target` points to a pointer. */
int read_data(scope *here, PyObject *object, const char *argument, void *target, size_t *size);

typedef int item_reader(scope *here, PyObject *object, const char *argument, void *target);
/* `target` points to a pointer, which gets the array. */
int read_list(scope *here, PyObject *object, const char *argument, item_reader *read_item, size_t item_size,
              void *target, size_t *count);
int check_tuple(PyObject *object, const char *argument, Py_ssize_t size);

/* These hold the object, and store its C object in the pointer that `target` points to. The second stores
 * null for one that is closed. */
int read_object(scope *here, PyObject *object, const char *argument, PyTypeObject *type, void *target);
int read_object_or_null(scope *here, PyObject *object, const char *argument, PyTypeObject *type,
                        void *target);
int read_device(scope *here, PyObject *object, const char *argument, void *target);
int read_stream(scope *here, PyObject *object, const char *argument, cupric_stream **stream);
int read_launch_config(scope *here, PyObject *object, const char *argument, cupric_launch_config *config);

/* Null gives None. */
PyObject *make_text(const char *text);
PyObject *make_text_and_free(char *text);
PyObject *make_list(const void *items, size_t count, size_t item_size, PyObject *(*make_item)(const void *));

#endif
