/* The members of structs and unions. */
#include "python/bindings/convert.h"

typedef struct {
    PyObject_HEAD
    const api_type *record;
    const api_field *field;
} member;

/* Reading */

static PyObject *read_item(module_state *state, const api_type *type, cell *parent, char *data) {
    if (type->kind == TYPE_ENUM)
        return enum_member(state, type, (int64_t)load_bits(type, data), true);
    return type->kind > TYPE_ENUM ? cell_view(state, type, parent, data) : convert_out(state, type, data);
}

static PyObject *read_items(module_state *state, const api_type *type, cell *parent, char *data,
                            size_t count) {
    PyObject *items = PyList_New(0);
    for (size_t i = 0; items && i < count; i++) {
        PyObject *item = read_item(state, type, parent, data + i * type->size);
        if (!item || PyList_Append(items, item) < 0)
            Py_CLEAR(items);
        Py_XDECREF(item);
    }
    return items;
}

/* The storage that a list member points to, if the record keeps it. Lent. */
static cell *find_storage(cell *record, const api_type *type, const char *data) {
    PyObject *kept = cell_root(record)->kept, *objects;
    for (Py_ssize_t at = 0; kept && PyDict_Next(kept, &at, NULL, &objects);) {
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects); i++) {
            cell *storage = as_cell(PyList_GET_ITEM(objects, i));
            if (storage && storage->data == data && storage->type == type)
                return storage;
        }
    }
    return NULL;
}

static PyObject *read_list(module_state *state, cell *record, const api_field *field, bool follows_foreign) {
    char *data;
    memcpy(&data, record->data + field->offset, sizeof data);
    cell *storage = find_storage(record, field->type, data);
    if (storage) {
        Py_INCREF(storage);
        PyObject *items = read_items(state, field->type, storage, data, storage->count);
        Py_DECREF(storage);
        return items;
    }
    int64_t count = data && follows_foreign;
    if (count && field->count >= 0) {
        const api_field *counter = &type_root(record->type)->members[field->count];
        count = (int64_t)load_bits(counter->type, record->data + counter->offset);
    }
    return read_items(state, field->type, record, data, count > 0 ? (size_t)count : 0);
}

PyObject *member_read(module_state *state, cell *record, const api_field *field, bool follows_foreign) {
    char *data = record->data + field->offset;
    if (field->role == ROLE_LIST)
        return read_list(state, record, field, follows_foreign);
    if (field->role != ROLE_FIXED_ARRAY)
        return read_item(state, field->type, record, data);
    if (field->type->kind == TYPE_CHAR)
        return PyBytes_FromStringAndSize(data, field->length);
    return read_items(state, field->type, record, data, field->length);
}

/* Writing */

static int convert_fixed_array(holder *held, const api_field *field, PyObject *value, char *target,
                               const place *where) {
    bool is_bytes = field->type->size == 1 && (PyBytes_Check(value) || PyByteArray_Check(value));
    PyObject *items = is_bytes ? PySequence_Tuple(value) : convert_to_tuple(held, value, where);
    if (!items || (is_bytes && holder_adopt(held, items)))
        return -1;
    if (PyTuple_GET_SIZE(items) != field->length)
        return fail_at(where, PyExc_ValueError, "needs %u items, not %zd", field->length,
                       PyTuple_GET_SIZE(items));
    if (!is_bytes)
        return convert_items(held, field->type, items, target, where);
    for (uint32_t i = 0; i < field->length; i++)
        target[i] = (char)PyLong_AsLong(PyTuple_GET_ITEM(items, i));
    return 0;
}

static int convert_list(holder *held, const api_field *field, PyObject *value, void **target,
                        const place *where) {
    PyObject *items = convert_to_tuple(held, value, where);
    if (!items || PyTuple_GET_SIZE(items) == 0)
        return items ? 0 : -1;
    PyTypeObject *cls = class_for(held->state, field->type);
    cell *storage = cls ? cell_create(cls, (size_t)PyTuple_GET_SIZE(items)) : NULL;
    if (holder_adopt(held, (PyObject *)storage))
        return -1;
    *target = storage->data;
    return convert_items(held, field->type, items, storage->data, where);
}

static int convert_member(holder *held, const api_field *field, PyObject *value, void *target,
                          const place *where) {
    switch (field->role) {
    case ROLE_FIXED_ARRAY:
        return convert_fixed_array(held, field, value, target, where);
    case ROLE_LIST:
        return convert_list(held, field, value, target, where);
    case ROLE_KERNEL_PARAMS:
        return convert_kernel_params(held, value, target, where);
    default:
        if (field->type->kind == TYPE_ADDRESS)
            return convert_address(held, value, field->is_written, target, &(Py_ssize_t){0}, where);
        return convert_in(held, field->type, value, target, where);
    }
}

/* Makes the record keep what the member at `data` points into, in place of what it kept before. */
static int keep(cell *record, char *data, PyObject *objects) {
    cell *root = cell_root(record);
    if (!root->kept && !(root->kept = PyDict_New()))
        return -1;
    PyObject *key = PyLong_FromVoidPtr(data), *list = objects ? Py_NewRef(objects) : PyList_New(0);
    int result = key && list ? PyDict_SetItem(root->kept, key, list) : -1;
    Py_XDECREF(list);
    Py_XDECREF(key);
    return result;
}

static size_t size_of(const api_field *field) {
    if (field->role == ROLE_FIXED_ARRAY)
        return (size_t)field->length * field->type->size;
    return field->role == ROLE_LIST ? sizeof(void *) : field->type->size;
}

/* Converts into scratch space first, so that a failure leaves the member as it was. */
static int write_member(module_state *state, cell *record, const api_field *field, PyObject *value) {
    const place where = {record->type->name, field->name, PLACE_MEMBER, -1};
    if (!value)
        return fail_at(&where, PyExc_AttributeError, "cannot be deleted");
    holder scratch, held;
    holder_start(&scratch, state, false);
    holder_start(&held, state, true);
    size_t size = size_of(field);
    char *data = record->data + field->offset;
    void *converted = holder_allocate(&scratch, size, sizeof(api_word));
    int result = converted ? convert_member(&held, field, value, converted, &where) : -1;
    bool is_pointer = field->role == ROLE_LIST || field->type->kind == TYPE_ADDRESS;
    if (result == 0 && (held.objects || (is_pointer && cell_root(record)->kept)))
        result = keep(record, data, held.objects);
    if (result == 0)
        memcpy(data, converted, size);
    holder_finish(&held);
    holder_finish(&scratch);
    return result;
}

/* The descriptor */

static cell *record_for(const member *self, PyObject *object) {
    cell *record = as_cell(object);
    if (record && type_root(record->type) == self->record)
        return record;
    return (cell *)PyErr_Format(PyExc_TypeError, "%s is a member of %s, not of %s", self->field->name,
                                self->record->name, Py_TYPE(object)->tp_name);
}

static PyObject *member_get(PyObject *self, PyObject *object, PyObject *cls) {
    (void)cls;
    if (!object)
        return Py_NewRef(self);
    cell *record = record_for((member *)self, object);
    return record ? member_read(state_of(self), record, ((member *)self)->field, true) : NULL;
}

static int member_set(PyObject *self, PyObject *object, PyObject *value) {
    cell *record = record_for((member *)self, object);
    return record ? write_member(state_of(self), record, ((member *)self)->field, value) : -1;
}

int member_populate(module_state *state, PyTypeObject *cls, const api_type *record) {
    for (uint32_t i = 0; i < record->count; i++) {
        member *made = PyObject_New(member, state->member);
        if (!made)
            return -1;
        made->record = record;
        made->field = &record->members[i];
        int result = PyObject_SetAttrString((PyObject *)cls, made->field->name, (PyObject *)made);
        Py_DECREF(made);
        if (result < 0)
            return -1;
    }
    return 0;
}

int member_set_up(PyObject *module, module_state *state) {
    static PyType_Slot slots[] = {{Py_tp_descr_get, member_get}, {Py_tp_descr_set, member_set}, {0}};
    static PyType_Spec spec = {"cupric._native.Member", sizeof(member), 0, SEALED_FLAGS, slots};
    return state_add_type(module, &spec, NULL, &state->member);
}
