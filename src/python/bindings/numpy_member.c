/* Members that hold several values, in the structs of numpy_struct.c. They read as NumPy arrays. */
#include "python/bindings/convert.h"

/* An array over the same storage, which checks what is assigned to it. */
static PyObject *as_numpy(cdata *self) {
    PyObject *dtype = layout_dtype(cdata_state(self), self->type);
    PyObject *construct = dtype ? numpy_get("frombuffer") : NULL;
    PyObject *plain = construct ? PyObject_CallFunctionObjArgs(construct, self, dtype, NULL) : NULL;
    PyObject *module = plain ? PyImport_ImportModule("cupric.bindings._internal._checked_array") : NULL;
    PyObject *cls = module ? PyObject_GetAttrString(module, "CheckedArray") : NULL;
    PyObject *records = cls ? PyObject_CallMethod(plain, "view", "O", cls) : NULL;
    Py_XDECREF(cls);
    Py_XDECREF(module);
    Py_XDECREF(plain);
    Py_XDECREF(construct);
    return records;
}

PyObject *numpy_getitem(cdata *self, PyObject *key) {
    PyObject *records = key ? as_numpy(self) : NULL;
    PyObject *item = records ? PyObject_GetItem(records, key) : NULL;
    Py_XDECREF(records);
    Py_XDECREF(key);
    return item;
}

static const api_field *number_member(const api_type *type, PyObject *key) {
    for (uint32_t i = 0; PyUnicode_Check(key) && i < type->count; i++)
        if (type->members[i].type->kind != TYPE_RECORD &&
            PyUnicode_CompareWithASCIIString(key, type->members[i].name) == 0)
            return &type->members[i];
    return NULL;
}

int numpy_setitem(PyObject *self, PyObject *key, PyObject *value) {
    if (!value)
        return PyErr_Format(PyExc_TypeError, "%s has a fixed length", Py_TYPE(self)->tp_name), -1;
    const api_field *member = number_member(((cdata *)self)->type, key);
    if (member)
        return cdata_check_writable((cdata *)self) ? -1 : numpy_member_write((cdata *)self, member, value);
    cdata *given = as_cdata(value);
    bool is_struct = given && given->type->kind == TYPE_RECORD && given->type->module->error;
    PyObject *source = is_struct ? as_numpy(given) : Py_NewRef(value);
    PyObject *records = source ? as_numpy((cdata *)self) : NULL;
    int result = records ? PyObject_SetItem(records, key, source) : -1;
    Py_XDECREF(records);
    Py_XDECREF(source);
    return result;
}

PyObject *numpy_member_read(cdata *record, const api_field *member) {
    if (record->count == 1 && member->type->is_array)
        return cdata_view_items(record, member->type, record->data + member->offset, member->length);
    PyObject *column = numpy_getitem(record, PyUnicode_FromString(member->name));
    if (column && !record->type->is_array)
        Py_SETREF(column, PySequence_GetItem(column, 0));
    return column;
}

static bool has_fields(PyObject *value) {
    PyObject *dtype = PyObject_GetAttrString(value, "dtype");
    PyObject *names = dtype ? PyObject_GetAttrString(dtype, "names") : NULL;
    bool has_some = names && names != Py_None;
    Py_XDECREF(names);
    Py_XDECREF(dtype);
    PyErr_Clear();
    return has_some;
}

static int copy_structs(cdata *record, const api_field *member, PyObject *value, const place *where) {
    PyObject *key = PyUnicode_FromString(member->name);
    int result = key ? numpy_setitem((PyObject *)record, key, value) : -1;
    Py_XDECREF(key);
    return result ? blame(where) : 0;
}

/* Lent. */
static PyObject *flatten(keepalive *keep, PyObject *value, const place *where) {
    if (PyList_Check(value) || PyTuple_Check(value))
        return convert_to_tuple(keep, value, where);
    PyObject *flat = PyObject_HasAttrString(value, "flat") ? PyObject_GetAttrString(value, "flat")
                     : PySequence_Check(value)             ? Py_NewRef(value)
                                                           : PyTuple_Pack(1, value);
    PyObject *items = flat ? PySequence_Tuple(flat) : NULL;
    Py_XDECREF(flat);
    if (!items)
        raise_again_at(where);
    return keepalive_steal(keep, items) ? NULL : items;
}

/* There may be one item for all, or one struct's for each. */
static int write_items(keepalive *keep, cdata *record, const api_field *member, PyObject *value,
                       const place *where) {
    PyObject *items = flatten(keep, value, where);
    if (!items)
        return -1;
    size_t given = (size_t)PyTuple_GET_SIZE(items), width = member->length ? member->length : 1;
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
