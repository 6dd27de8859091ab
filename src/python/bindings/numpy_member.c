/* The members of numpy_struct.c's structs that hold several values, and so read as NumPy arrays: a fixed
 * array, or any member of an array of structs. */
#include "python/bindings/convert.h"

static PyObject *as_plain_array(cdata *self) {
    PyObject *dtype = layout_dtype(cdata_state(self), self->type);
    if (!dtype)
        return NULL;
    PyObject *construct = numpy_get("frombuffer");
    if (!construct)
        return NULL;
    PyObject *array = PyObject_CallFunctionObjArgs(construct, self, dtype, NULL);
    Py_DECREF(construct);
    return array;
}

/* An array over the same storage, which checks the range of what is assigned to it. */
static PyObject *as_numpy(cdata *self) {
    PyObject *plain = as_plain_array(self);
    if (!plain)
        return NULL;
    PyObject *cls = import_from("cupric.bindings._internal._checked_array", "CheckedArray"), *records = NULL;
    if (cls)
        records = PyObject_CallMethod(plain, "view", "O", cls);
    Py_XDECREF(cls);
    Py_DECREF(plain);
    return records;
}

PyObject *numpy_getitem(cdata *self, PyObject *key) {
    PyObject *records = as_numpy(self);
    if (!records)
        return NULL;
    PyObject *item = PyObject_GetItem(records, key);
    Py_DECREF(records);
    return item;
}

/* The member that `key` names, unless it is a struct. Otherwise null, with no exception. */
static const api_field *number_member(const api_type *type, PyObject *key) {
    for (uint32_t i = 0; PyUnicode_Check(key) && i < type->count; i++)
        if (type->members[i].type->kind != TYPE_RECORD &&
            PyUnicode_CompareWithASCIIString(key, type->members[i].name) == 0)
            return &type->members[i];
    return NULL;
}

static int assign_through_numpy(cdata *self, PyObject *key, PyObject *value) {
    cdata *given = as_cdata(value);
    bool is_struct = given && given->type->kind == TYPE_RECORD && given->type->module->raises;
    PyObject *source = is_struct ? as_numpy(given) : Py_NewRef(value);
    if (!source)
        return -1;
    PyObject *records = as_numpy(self);
    int result = -1;
    if (records)
        result = PyObject_SetItem(records, key, source);
    Py_XDECREF(records);
    Py_DECREF(source);
    return result;
}

int numpy_setitem(PyObject *object, PyObject *key, PyObject *value) {
    cdata *self = (cdata *)object;
    if (!value) {
        PyErr_Format(PyExc_TypeError, "%s has a fixed length", Py_TYPE(object)->tp_name);
        return -1;
    }
    const api_field *member = number_member(self->type, key);
    if (!member)
        return assign_through_numpy(self, key, value);
    if (cdata_check_writable(self))
        return -1;
    return numpy_member_write(self, member, value);
}

PyObject *numpy_member_read(cdata *record, const api_field *member) {
    if (record->count == 1 && member->type->is_array)
        return cdata_view_items(record, member->type, record->data + member->offset, member->array_length);
    PyObject *key = PyUnicode_FromString(member->name);
    if (!key)
        return NULL;
    PyObject *values = numpy_getitem(record, key);
    Py_DECREF(key);
    /* NumPy sees a single struct as an array of one. */
    if (values && !record->type->is_array)
        Py_SETREF(values, PySequence_GetItem(values, 0));
    return values;
}

/* Whether it is a NumPy array or scalar of structs. Never raises. */
static bool has_fields(PyObject *value) {
    PyObject *dtype = PyObject_GetAttrString(value, "dtype"), *names = NULL;
    if (dtype)
        names = PyObject_GetAttrString(dtype, "names");
    bool has_some = names && names != Py_None;
    Py_XDECREF(names);
    Py_XDECREF(dtype);
    PyErr_Clear();
    return has_some;
}

static int copy_structs(cdata *record, const api_field *member, PyObject *value, const place *where) {
    PyObject *key = PyUnicode_FromString(member->name);
    if (!key)
        return -1;
    int result = assign_through_numpy(record, key, value);
    Py_DECREF(key);
    return result ? blame(where) : 0;
}

/* The items of a NumPy array or of a sequence. Anything else is one item. */
static PyObject *items_of(PyObject *value) {
    if (!PyObject_HasAttrString(value, "flat"))
        return PySequence_Check(value) ? PySequence_Tuple(value) : PyTuple_Pack(1, value);
    PyObject *flat = PyObject_GetAttrString(value, "flat");
    if (!flat)
        return NULL;
    PyObject *items = PySequence_Tuple(flat);
    Py_DECREF(flat);
    return items;
}

/* Borrowed. */
static PyObject *flatten(keepalive *keep, PyObject *value, const place *where) {
    if (PyList_Check(value) || PyTuple_Check(value))
        return convert_to_tuple(keep, value, where);
    PyObject *items = items_of(value);
    if (!items)
        raise_again_at(where);
    return keepalive_steal(keep, items) ? NULL : items;
}

/* The value may have every item, or one struct's items, or a single item. The last two are repeated to fill
 * the member. */
static int write_items(keepalive *keep, cdata *record, const api_field *member, PyObject *value,
                       const place *where) {
    PyObject *items = flatten(keep, value, where);
    if (!items)
        return -1;
    size_t given = (size_t)PyTuple_GET_SIZE(items), width = member->array_length ? member->array_length : 1;
    size_t size = member->type->size, needed = record->count * width;
    if (given != needed && given != width && given != 1)
        return fail_at(where, PyExc_ValueError, "has the wrong shape: it needs %zu items, not %zu", needed,
                       given);
    char *scratch = keepalive_allocate_array(keep, given, member->type);
    if (!scratch)
        return -1;
    for (place item = {where->owner, where->name, where->kind, 0}; (size_t)item.index < given; item.index++)
        if (convert_exactly(keep, member->type, PyTuple_GET_ITEM(items, item.index),
                            scratch + item.index * size, &item))
            return -1;
    for (size_t i = 0; i < needed; i++)
        memcpy(record->data + i / width * record->type->size + member->offset + i % width * size,
               scratch + i % given * size, size);
    return 0;
}

int numpy_member_write(cdata *record, const api_field *member, PyObject *value) {
    const place where = {record->type->name, member->name, PLACE_MEMBER, -1};
    const cdata *given = as_cdata(value);
    if (member->type->kind == TYPE_RECORD && (given ? given->type == member->type : has_fields(value)))
        return copy_structs(record, member, value, &where);
    keepalive keep;
    keepalive_init(&keep, cdata_state(record), false);
    int result = write_items(&keep, record, member, value, &where);
    keepalive_release(&keep);
    return result;
}
