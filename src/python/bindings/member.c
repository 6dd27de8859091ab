/* The members of structs and unions. */
#include "python/bindings/fast_path.h"
#include "python/bindings/retained.h"

typedef struct {
    PyObject_HEAD
    const api_type *record;
    const api_field *field;
    bool has_fast_path; /* a plain value can be stored straight into it */
    fast_input fast;
} member;

/* Reading */

static PyObject *read_item(module_state *state, const api_type *type, cdata *parent, char *data,
                           bool in_union) {
    if (type->kind == TYPE_ENUM)
        return enum_member(state, type, (int64_t)load_bits(type, data), true);
    return type_has_cdata(type) ? cdata_view(state, type, parent, data, in_union)
                                : convert_out(state, type, data);
}

static PyObject *read_items(module_state *state, const api_type *type, cdata *parent, char *data,
                            size_t count, bool in_union) {
    PyObject *items = PyList_New(0);
    for (size_t i = 0; items && i < count; i++)
        if (list_append_steal(items, read_item(state, type, parent, data + i * type->size, in_union)))
            Py_CLEAR(items);
    return items;
}

static int64_t count_beside(const api_type *record, const char *data, const api_field *field) {
    const api_field *counter = &type_root(record)->members[INDEX_OF(field->count)];
    return (int64_t)load_bits(counter->type, data + counter->offset);
}

static PyObject *read_list(module_state *state, cdata *record, const api_field *field, bool in_union) {
    char *data;
    memcpy(&data, record->data + field->offset, sizeof data);
    cdata *storage = retained_list_storage(record, record->data + field->offset, field->type);
    if (storage) {
        Py_INCREF(storage);
        PyObject *items = read_items(state, field->type, storage, data, storage->count, false);
        Py_DECREF(storage);
        return items;
    }
    if (PyErr_Occurred())
        return NULL;
    /* The list was not assigned from Python, so the pointer is followed only if C may have written it. In a
     * union another arm may have left any bytes here, so there only for a member that the driver fills in. */
    bool is_valid = data && cdata_root(record)->is_written_by_c && (!in_union || field->is_filled_by_driver);
    int64_t count = 0;
    if (is_valid)
        count = field->count ? count_beside(record->type, record->data, field) : 1;
    return read_items(state, field->type, record, data, count > 0 ? (size_t)count : 0, false);
}

PyObject *member_read(module_state *state, cdata *record, const api_field *field, bool is_for_repr) {
    char *data = record->data + field->offset;
    bool in_union = record->in_union || field->in_union;
    if (is_numpy_member(record, field))
        return numpy_member_read(record, field);
    if (field->role == ROLE_LIST)
        return is_for_repr && in_union && field->is_filled_by_driver
                   ? PyList_New(0)
                   : read_list(state, record, field, in_union);
    if (field->role != ROLE_FIXED_ARRAY)
        return read_item(state, field->type, record, data, in_union);
    if (field->type->size == 1)
        return PyBytes_FromStringAndSize(data, field->is_text ? strnlen(data, field->array_length)
                                                              : field->array_length);
    return read_items(state, field->type, record, data, field->array_length, in_union);
}

/* Checking */

static int check_counts(cdata *owner, const api_type *type, const char *data) {
    for (const api_field *field = type_root(type)->members;
         field < type_root(type)->members + type_root(type)->count; field++) {
        const char *at = data + field->offset;
        if (field->role == ROLE_VALUE && field->type->kind == TYPE_RECORD &&
            check_counts(owner, field->type, at))
            return -1;
        if (field->role != ROLE_LIST || !field->count)
            continue;
        const cdata *storage = retained_list_storage(owner, at, field->type);
        if (!storage && PyErr_Occurred())
            return -1;
        if (storage && (uint64_t)count_beside(type, data, field) > storage->count) {
            const place where = {type->name, field->name, PLACE_MEMBER, -1};
            return fail_at(&where, PyExc_RuntimeError, "has %zu items, but %s is %lld", storage->count,
                           type_root(type)->members[INDEX_OF(field->count)].name,
                           (long long)count_beside(type, data, field));
        }
    }
    return 0;
}

int member_check_counts(cdata *record) {
    return retained_is_empty(record) ? 0 : check_counts(record, record->type, record->data);
}

/* Writing */

/* A write converts into scratch space first, so that a failure leaves the member as it was. */
typedef struct {
    const api_field *field;
    place where;
    char *member, *scratch;
    bool is_exact;     /* a float with a fraction is refused for an integer */
    keepalive keep;    /* what the new value points into */
    PyObject *entries; /* what the record must retain from now on */
} pending_write;

/* For a tuple of structs that has been copied to an array at `target`. */
static int retain_for_copies(PyObject **entries, const api_type *type, PyObject *items, const char *target) {
    for (Py_ssize_t i = 0; type->kind == TYPE_RECORD && i < PyTuple_GET_SIZE(items); i++)
        if (retained_add_copy(entries, target + i * type->size, as_cdata(PyTuple_GET_ITEM(items, i))))
            return -1;
    return 0;
}

static int fail_array_length(const pending_write *write, Py_ssize_t given) {
    return fail_at(&write->where, PyExc_ValueError, "needs %u items, not %zd", write->field->array_length,
                   given);
}

/* Takes bytes or a bytearray. Text may be shorter than its array. */
static int convert_byte_array(pending_write *write, PyObject *value) {
    const api_field *field = write->field;
    Py_ssize_t length = Py_SIZE(value);
    if (length > field->array_length || (length < field->array_length && !field->is_text))
        return fail_array_length(write, length);
    memcpy(write->scratch, PyBytes_Check(value) ? PyBytes_AS_STRING(value) : PyByteArray_AS_STRING(value),
           length);
    return 0;
}

static int convert_fixed_array(keepalive *temporary, pending_write *write, PyObject *value) {
    const api_field *field = write->field;
    if (field->type->size == 1 && (PyBytes_Check(value) || PyByteArray_Check(value)))
        return convert_byte_array(write, value);
    PyObject *items = convert_to_tuple(temporary, value, &write->where);
    if (!items)
        return -1;
    if (PyTuple_GET_SIZE(items) != field->array_length)
        return fail_array_length(write, PyTuple_GET_SIZE(items));
    if (convert_items(&write->keep, field->type, items, write->scratch, &write->where))
        return -1;
    return retain_for_copies(&write->entries, field->type, items, write->member);
}

static int convert_list(keepalive *temporary, pending_write *write, PyObject *value) {
    const api_type *type = write->field->type;
    PyObject *items = convert_to_tuple(temporary, value, &write->where);
    if (!items)
        return -1;
    if (PyTuple_GET_SIZE(items) == 0)
        return 0;
    cdata *storage = cdata_create_for(temporary->state, type, (size_t)PyTuple_GET_SIZE(items));
    if (!storage || keepalive_steal(&write->keep, (PyObject *)storage) ||
        convert_items(&write->keep, type, items, storage->data, &write->where))
        return -1;
    memcpy(write->scratch, &storage->data, sizeof storage->data);
    return retain_for_copies(&storage->retained, type, items, storage->data);
}

static int convert_member(keepalive *temporary, pending_write *write, PyObject *value) {
    const api_field *field = write->field;
    void *target = write->scratch;
    if (field->role == ROLE_FIXED_ARRAY)
        return convert_fixed_array(temporary, write, value);
    if (field->role == ROLE_LIST)
        return convert_list(temporary, write, value);
    if (field->role == ROLE_KERNEL_PARAMS)
        return convert_kernel_params(&write->keep, value, target, &write->where);
    if (field->type->kind == TYPE_ADDRESS)
        return convert_address(&write->keep, value, field->is_written, target, &(Py_ssize_t){0},
                               &write->where);
    /* Programs rely on a grid size such as (n + 255) / 256 being truncated. An offset in cuFile's structs
     * must not be. */
    if ((write->is_exact ? convert_exactly : convert_in)(&write->keep, field->type, value, target,
                                                         &write->where))
        return -1;
    if (field->type->kind != TYPE_RECORD)
        return 0;
    return retained_add_copy(&write->entries, write->member, as_cdata(value));
}

static size_t size_of(const api_field *field) {
    if (field->role == ROLE_FIXED_ARRAY)
        return (size_t)field->array_length * field->type->size;
    return field->role == ROLE_LIST ? sizeof(void *) : field->type->size;
}

static int commit(cdata *record, pending_write *write, size_t size) {
    PyObject *objects = write->keep.objects;
    if ((objects && retained_add(&write->entries, write->member, objects)) ||
        (write->field->role == ROLE_LIST && retained_record_list(record, write->member, objects)))
        return -1;
    return retained_store(record, write->member, write->scratch, size, &write->entries);
}

static int write_member(module_state *state, cdata *record, const api_field *field, PyObject *value) {
    pending_write write;
    write.field = field;
    write.where = (place){record->type->name, field->name, PLACE_MEMBER, -1};
    write.member = record->data + field->offset;
    write.entries = NULL;
    write.is_exact = record->type->module->raises;
    if (!value)
        return fail_at(&write.where, PyExc_AttributeError, "cannot be deleted");
    if (cdata_check_writable(record))
        return -1;
    if (is_numpy_member(record, field))
        return numpy_member_write(record, field, value);
    keepalive temporary;
    keepalive_init(&temporary, state, false);
    keepalive_init(&write.keep, state, true);

    size_t size = size_of(field);
    bool failed = !(write.scratch = keepalive_allocate(&temporary, size, sizeof(api_word))) ||
                  convert_member(&temporary, &write, value) || commit(record, &write, size);
    Py_XDECREF(write.entries);
    keepalive_release(&write.keep);
    keepalive_release(&temporary);
    return failed ? -1 : 0;
}

/* The descriptor */

static cdata *record_for(const member *self, PyObject *object) {
    cdata *record = as_cdata(object);
    if (record && type_root(record->type) == self->record)
        return record;
    return (cdata *)PyErr_Format(PyExc_TypeError, "%s is a member of %s, not of %s", self->field->name,
                                 self->record->name, Py_TYPE(object)->tp_name);
}

static PyObject *member_get(PyObject *self, PyObject *object, PyObject *cls) {
    (void)cls;
    if (!object)
        return Py_NewRef(self);
    cdata *record = record_for((member *)self, object);
    if (!record)
        return NULL;
    return member_read(state_of(self), record, ((member *)self)->field, false);
}

static int member_set(PyObject *self, PyObject *object, PyObject *value) {
    const member *own = (member *)self;
    cdata *record = record_for(own, object);
    uint64_t bits;
    if (!record)
        return -1;
    /* If the struct retains nothing, this assignment has nothing to release. */
    if (!own->has_fast_path || !value || !retained_is_empty(record) ||
        !fast_input_read(&own->fast, value, &bits))
        return write_member(state_of(self), record, own->field, value);
    copy_word(record->data + own->field->offset, &bits, own->field->type->size);
    return 0;
}

int member_populate(module_state *state, PyTypeObject *cls, const api_type *record) {
    for (uint32_t i = 0; i < record->count; i++) {
        member *made = PyObject_New(member, state->member);
        if (!made)
            return -1;
        made->record = record;
        made->field = &record->members[i];
        /* Under style=raise an instance may be read-only, or an array of structs. */
        made->has_fast_path =
            made->field->role == ROLE_VALUE && fast_path_takes(made->field->type) && !record->module->raises;
        if (made->has_fast_path)
            made->fast = fast_input_for(made->field->type);
        if (set_attribute_steal((PyObject *)cls, made->field->name, (PyObject *)made))
            return -1;
    }
    return 0;
}

int member_set_up(PyObject *module, module_state *state) {
    static PyType_Slot slots[] = {{Py_tp_descr_get, member_get}, {Py_tp_descr_set, member_set}, {0}};
    static PyType_Spec spec = {"cupric._native.Member", sizeof(member), 0, SEALED_FLAGS, slots};
    return state_add_type(module, &spec, NULL, &state->member);
}
