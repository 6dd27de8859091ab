#include "python/c_api/convert.h"

#include "python/bindings/bindings.h"

/* Takes over `object`, which may be null after a failure, and lends it until the scope ends. */
static PyObject *keep_temporary(scope *here, PyObject *object) {
    OWNED PyObject *given = object;
    if (!given || (!here->temporaries && !(here->temporaries = PyList_New(0))))
        return NULL;
    return PyList_Append(here->temporaries, given) ? NULL : object;
}

static int store_pointer(void *target, const void *pointer) {
    memcpy(target, &pointer, sizeof pointer);
    return pointer ? 0 : -1;
}

/* Numbers */

int read_bool(scope *here UNUSED, PyObject *object, const char *argument UNUSED, bool *value) {
    int truth = PyObject_IsTrue(object);
    *value = truth > 0;
    return truth < 0 ? -1 : 0;
}

int read_int(scope *here UNUSED, PyObject *object, const char *argument, int *value) {
    return PyArg_Parse(object, "i", value) ? 0 : blame(NAMED(argument));
}

int read_count(scope *here UNUSED, PyObject *object, const char *argument, int *value) {
    return core_int(object, argument, value);
}

int read_unsigned(scope *here UNUSED, PyObject *object, const char *argument, unsigned *value) {
    return core_int(object, argument, (int *)value);
}

int read_size(scope *here UNUSED, PyObject *object, const char *argument, size_t *value) {
    return core_size(object, argument, value);
}

/* Elsewhere `_ptr` is where a value is stored, but programs write CUoccupancyB2DSize(_ptr=f) for the function
 * f itself, because NVIDIA's package takes it so. CUoccupancyB2DSize(f) works too. */
int read_callback(scope *here UNUSED, PyObject *object, const char *argument, const char *type,
                  void *target) {
    const cdata *given = as_cdata(object);
    if (!given || given->type != type_named(type))
        return fail_type_at(NAMED(argument), type, object);
    bool is_made_from_ptr = given->data != (const char *)&given->word && !given->owner;
    memcpy(target, is_made_from_ptr ? (const void *)&given->data : given->data, sizeof(void *));
    return 0;
}

/* Texts and lists */

int read_text(scope *here UNUSED, PyObject *object, const char *argument, const char **text) {
    return (*text = core_text(object, argument)) ? 0 : -1;
}

int read_path(scope *here, PyObject *object, const char *argument, const char **path) {
    PyObject *bytes = keep_temporary(here, core_path(object, argument));
    return bytes ? store_pointer(path, PyBytes_AS_STRING(bytes)) : -1;
}

int read_data(scope *here, PyObject *object, const char *argument, void *target, size_t *size) {
    if (!PyUnicode_Check(object) && !PyObject_CheckBuffer(object))
        return fail_type_at(NAMED(argument), "str or bytes", object);
    /* A copy of anything that could change while the GIL is released. */
    PyObject *bytes = keep_temporary(here, PyUnicode_Check(object) ? PyUnicode_AsUTF8String(object)
                                                                   : PyBytes_FromObject(object));
    if (!bytes)
        return blame(NAMED(argument));
    *size = (size_t)PyBytes_GET_SIZE(bytes);
    return store_pointer(target, PyBytes_AS_STRING(bytes));
}

int read_list(scope *here, PyObject *object, const char *argument, item_reader *read_item, size_t item_size,
              void *target, size_t *count) {
    PyObject *items = keep_temporary(here, core_tuple(object, argument));
    if (!items)
        return -1;
    *count = (size_t)PyTuple_GET_SIZE(items);
    size_t size = (*count + 1) * item_size; /* the last item stays zero */
    PyObject *storage = keep_temporary(here, PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size));
    if (!storage)
        return -1;
    char *array = memset(PyBytes_AS_STRING(storage), 0, size), label[80];
    snprintf(label, sizeof label, "each of %s", argument);
    for (size_t i = 0; i < *count; i++)
        if (read_item(here, PyTuple_GET_ITEM(items, i), label, array + i * item_size))
            return -1;
    return store_pointer(target, array);
}

static int read_text_item(scope *here, PyObject *object, const char *argument, void *target) {
    return read_text(here, object, argument, target);
}

int read_texts(scope *here, PyObject *object, const char *argument, const char *const **texts) {
    size_t count;
    return read_list(here, object, argument, read_text_item, sizeof **texts, texts, &count);
}

int check_tuple(PyObject *object, const char *argument, Py_ssize_t size) {
    if (PyTuple_Check(object) && PyTuple_GET_SIZE(object) == size)
        return 0;
    return fail_at(NAMED(argument), PyExc_TypeError, "must be a tuple of %zd items, not %R", size, object);
}

/* Objects */

int read_object(scope *here, PyObject *object, const char *argument, PyTypeObject *type, void *target) {
    return store_pointer(target, hold_argument(here, type, object, argument));
}

int read_object_or_null(scope *here, PyObject *object, const char *argument, PyTypeObject *type,
                        void *target) {
    if (!PyObject_TypeCheck(object, type))
        return read_object(here, object, argument, type, target);
    if (store_pointer(target, core_try_hold(object)) == 0)
        here->held[here->count++] = as_core(object);
    return 0;
}

int read_device(scope *here, PyObject *object, const char *argument UNUSED, void *target) {
    return store_pointer(target, device_from(here->state, object));
}

int read_stream(scope *here, PyObject *object, const char *argument UNUSED, cupric_stream **stream) {
    return store_pointer(stream, hold_stream(here, object));
}

int read_launch_config(scope *here, PyObject *object, const char *argument UNUSED,
                       cupric_launch_config *config) {
    return launch_config_from(here->state, object, config);
}

/* Results */

PyObject *make_text(const char *text) {
    return text ? text_from(text) : Py_NewRef(Py_None);
}

PyObject *make_text_and_free(char *text) {
    PyObject *made = make_text(text);
    free(text);
    return made;
}

PyObject *make_list(const void *items, size_t count, size_t item_size, PyObject *(*make_item)(const void *)) {
    OWNED PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = make_item((const char *)items + i * item_size);
        if (!item)
            return NULL;
        PyList_SET_ITEM(list, i, item);
    }
    return Py_XNewRef(list);
}
