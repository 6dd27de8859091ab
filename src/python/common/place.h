/* Errors that name the argument or the member at fault. */
#ifndef CUPRIC_PYTHON_COMMON_PLACE_H
#define CUPRIC_PYTHON_COMMON_PLACE_H

#include "python/common/state.h"

typedef struct {
    const char *owner, *name; /* with no owner, the name stands alone */
    enum { PLACE_ARGUMENT, PLACE_MEMBER } kind;
    Py_ssize_t index; /* of the item in a list, or -1 */
} place;

#define NAMED(name) (&(const place){NULL, name, PLACE_ARGUMENT, -1})

/* Raises "f() argument 'x' MESSAGE" or "Struct.x MESSAGE". The format is PyUnicode_FromFormat's. */
__attribute__((cold)) void raise_at(const place *where, PyObject *exception, const char *format, ...);

static inline void raise_type_at(const place *where, const char *expected, PyObject *value) {
    raise_at(where, PyExc_TypeError, "must be %s, not %s", expected, Py_TYPE(value)->tp_name);
}

/* Puts the place into an error that the interpreter or NumPy has raised about a value. An exception of any
 * other class, which the program may be waiting for, stays as it is. */
__attribute__((cold)) void raise_again_at(const place *where);

/* Each raises as those do, and evaluates to -1. They are macros, so that analysers can see the -1. */
#define fail_at(...) (raise_at(__VA_ARGS__), -1)
#define fail_type_at(where, expected, value) (raise_type_at(where, expected, value), -1)
#define blame(where) (raise_again_at(where), -1)

#endif
