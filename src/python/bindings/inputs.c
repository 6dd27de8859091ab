/* A call's inputs: converting each by its role, then checking them against each other. */
#include "python/bindings/call.h"

#include "base/util.h"

static const api_field *parameter_of(const api_call *call, int at) {
    return &call->function->parameters[at];
}

/* Converting */

/* The address of an instance that was made with `_ptr`, which may be the first item of the caller's own
 * array. Null for any other value. */
static void *callers_array(PyObject *value, const api_type *type) {
    const cdata *given = as_cdata(value);
    if (!given || type_root(given->type) != type_root(type))
        return NULL;
    return given->owner || given->allocation || given->data == (char *)&given->word ? NULL : given->data;
}

static int convert_list(api_call *call, int at, const place *where) {
    const api_field *parameter = parameter_of(call, at);
    PyObject *value = call->objects[at], *items;
    if (parameter->takes_address && PyLong_Check(value))
        return convert_raw_address(value, &call->words[at].pointer, where);
    if (parameter->takes_address && (call->words[at].pointer = callers_array(value, parameter->type)))
        return 0;
    /* Where NVIDIA's bindings take one item for an array, so do we. */
    if (as_cdata(value) || (parameter->type->kind == TYPE_FLOAT && PyNumber_Check(value))) {
        if (keepalive_steal(&call->keep, items = PyTuple_Pack(1, value)))
            return -1;
    } else if (!(items = convert_to_tuple(&call->keep, value, where))) {
        return -1;
    }
    call->objects[at] = items;
    Py_ssize_t length = PyTuple_GET_SIZE(items);
    if (parameter->padded_length && length > parameter->padded_length)
        return fail_at(where, PyExc_ValueError, "has %zd items, but takes at most %d", length,
                       parameter->padded_length);
    call->lengths[at] = length == 0 && parameter->is_optional ? -1 : length;
    size_t capacity = max_size((size_t)length, parameter->padded_length);
    if (capacity &&
        !(call->words[at].pointer = keepalive_allocate_array(&call->keep, capacity, parameter->type)))
        return -1;
    return convert_items(&call->keep, parameter->type, items, call->words[at].pointer, where);
}

static int convert_caller_buffer(api_call *call, int at, const place *where) {
    PyObject *value = call->objects[at];
    if (call->function->module->raises && PyLong_Check(value))
        return convert_raw_address(value, &call->words[at].pointer, where);
    if (!PyObject_CheckBuffer(value))
        return fail_type_at(where, "a writable buffer", value);
    const Py_buffer *view = keepalive_get_buffer(&call->keep, value);
    if (!view)
        return blame(where);
    if (check_writable(value, view, where))
        return -1;
    if (!PyBuffer_IsContiguous(view, 'C'))
        return fail_at(where, PyExc_ValueError, "must be contiguous");
    call->lengths[at] = view->len;
    call->words[at].pointer = view->buf;
    /* All that fits in a shared bytes object is the NUL of an empty string, which goes to scratch memory. */
    if (is_shared_bytes(value) && !(call->words[at].pointer = keepalive_allocate(&call->keep, 1, 1)))
        return -1;
    return 0;
}

static int point_to_cdata(api_call *call, int at, const place *where) {
    const api_field *parameter = parameter_of(call, at);
    cdata *given = convert_to_cdata(parameter->type, call->objects[at], where);
    if (!given || member_check_counts(given))
        return -1;
    call->words[at].pointer = given->data;
    cdata_root(given)->is_written_by_c |= parameter->is_written;
    /* The library gets a copy. Otherwise another thread could assign a pointer member during the call, and
     * nothing here would keep its target alive. */
    if (given->allocation && given->count == 1 && !parameter->is_written && parameter->role != ROLE_INOUT) {
        if (!(call->words[at].pointer = keepalive_allocate_array(&call->keep, 1, given->type)))
            return -1;
        memcpy(call->words[at].pointer, given->data, given->type->size);
    }
    return keepalive_add_retained(&call->keep, given);
}

/* The copy has a whole word, since some attributes are read as wider than their type. */
static int point_to_copy(api_call *call, int at, const api_type *type, const place *where) {
    void *copy = call->words[at].pointer =
        keepalive_allocate(&call->keep, max_size(type->size, sizeof(api_word)), sizeof(api_word));
    if (!copy)
        return -1;
    if (!call->objects[at])
        return 0; /* it was left out, and is zero */
    return convert_in(&call->keep, type, call->objects[at], copy, where);
}

static int convert_pointer(api_call *call, int at, const place *where) {
    const api_type *type = parameter_of(call, at)->type;
    if (type->kind == TYPE_RAW_ADDRESS)
        return point_to_copy(call, at, type, where);
    /* For a pointer to a handle, an integer is the address at which one is stored. */
    if (call->objects[at] == Py_None || (type->kind == TYPE_HANDLE && PyLong_Check(call->objects[at])))
        return convert_raw_address(call->objects[at], &call->words[at].pointer, where);
    return point_to_cdata(call, at, where);
}

static int convert_inout(api_call *call, int at, const place *where) {
    const api_field *parameter = parameter_of(call, at);
    if (parameter->is_optional && call->objects[at] == Py_None)
        return 0;
    const cdata *given = call->objects[at] ? as_cdata(call->objects[at]) : NULL;
    if (given && type_root(given->type) == type_root(parameter->type))
        return point_to_cdata(call, at, where);
    return point_to_copy(call, at, parameter->type, where);
}

/* CUDA 12 took a device's number where CUDA 13 takes a location. The runtime's struct is the same. */
static int convert_device(api_call *call, int at, const place *where) {
    _Static_assert(sizeof(CUmemLocation) == sizeof(cudaMemLocation), "");
    CUmemLocation *location = call->words[at].pointer =
        keepalive_allocate(&call->keep, sizeof *location, sizeof(api_word));
    if (!location || convert_in(&call->keep, type_named("CUdevice"), call->objects[at], &location->id, where))
        return -1;
    location->type = location->id == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
    if (location->id == CU_DEVICE_CPU)
        location->id = 0;
    return 0;
}

static int convert_value(api_call *call, int at, const place *where) {
    const api_field *parameter = parameter_of(call, at);
    PyObject *value = call->objects[at];
    if (parameter->type->kind == TYPE_RECORD)
        return parameter->takes_device && PyNumber_Check(value) ? convert_device(call, at, where)
                                                                : point_to_cdata(call, at, where);
    if (parameter->type->kind == TYPE_ADDRESS)
        return convert_address(&call->keep, value, parameter->is_written, &call->words[at].pointer,
                               &call->lengths[at], where);
    return convert_in(&call->keep, parameter->type, value, &call->words[at], where);
}

static int convert_input(api_call *call, int at) {
    const place where = call_place(call, at);
    field_role role = parameter_of(call, at)->role;
    if (role == ROLE_INOUT)
        return convert_inout(call, at, &where);
    if (!call->objects[at])
        return 0;
    switch (role) {
    case ROLE_POINTER:
        return convert_pointer(call, at, &where);
    case ROLE_LIST:
        return convert_list(call, at, &where);
    case ROLE_KERNEL_PARAMS:
        return convert_kernel_params(&call->keep, call->objects[at], &call->words[at].pointer, &where);
    case ROLE_CALLER_BUFFER:
        return convert_caller_buffer(call, at, &where);
    case ROLE_SELECTED:
        return 0; /* once its selector is known */
    default:
        return convert_value(call, at, &where);
    }
}

int call_convert_inputs(api_call *call) {
    for (int at = 0; at < call->function->count; at++) {
        call->words[at].bits = 0;
        call->lengths[at] = -1;
        if (convert_input(call, at))
            return -1;
    }
    return 0;
}

/* Checking */

uint64_t call_integer(const api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    return load_bits(parameter->type,
                     parameter->role == ROLE_VALUE ? &call->words[at] : call->words[at].pointer);
}

int call_fail_unknown_selector(const api_call *call, int selector, int64_t value) {
    const place where = call_place(call, selector);
    return fail_at(&where, PyExc_TypeError, "has the unknown selector %lld", (long long)value);
}

const api_type *call_selected_type(const api_call *call, int selector, int64_t value) {
    const api_enumerator *found = find_selector(parameter_of(call, selector)->type, value);
    if (found)
        return found->selects;
    call_fail_unknown_selector(call, selector, value);
    return NULL;
}

static int read_count(const api_call *call, int at, uint64_t *count) {
    int counter = INDEX_OF(parameter_of(call, at)->count);
    *count = call_integer(call, counter);
    if (!parameter_of(call, counter)->type->is_signed || (int64_t)*count >= 0)
        return 0;
    const place where = call_place(call, counter);
    return fail_at(&where, PyExc_ValueError, "is negative");
}

static int check_rows(const api_call *call, int at, uint64_t width) {
    const api_field *parameter = parameter_of(call, at);
    uint64_t rows = call_integer(call, INDEX_OF(parameter->rows)),
             pitch = call_integer(call, INDEX_OF(parameter->pitch)), needed;
    if (!rows || !width ||
        (!__builtin_mul_overflow(rows - 1, pitch, &needed) &&
         !__builtin_add_overflow(needed, width, &needed) && needed <= (uint64_t)call->lengths[at]))
        return 0;
    const place where = call_place(call, at);
    return fail_at(&where, PyExc_ValueError,
                   "has %zd bytes, too few for %llu rows of %llu with a pitch of %llu", call->lengths[at],
                   (unsigned long long)rows, (unsigned long long)width, (unsigned long long)pitch);
}

static int check_count(const api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    uint64_t count;
    if (read_count(call, at, &count))
        return -1;
    if (call->lengths[at] < 0)
        return 0;
    if (parameter->rows)
        return check_rows(call, at, count);
    if (count <= (uint64_t)call->lengths[at])
        return 0;
    const place where = call_place(call, at);
    bool is_list = parameter->role == ROLE_LIST;
    return fail_at(&where, is_list && !call->function->module->raises ? PyExc_RuntimeError : PyExc_ValueError,
                   "has %zd %s, but %s is %llu", call->lengths[at], is_list ? "items" : "bytes",
                   parameter_of(call, INDEX_OF(parameter->count))->name, (unsigned long long)count);
}

/* Converts item `index` of a list again, this time as a buffer. `*length` is -1 if it is only an address. */
static int convert_item_as_buffer(api_call *call, int at, size_t index, bool is_written, Py_ssize_t *length) {
    place where = call_place(call, at);
    where.index = (Py_ssize_t)index;
    void **addresses = call->words[at].pointer;
    return convert_address(&call->keep, PyTuple_GET_ITEM(call->objects[at], index), is_written,
                           &addresses[index], length, &where);
}

static int check_item_size(const api_call *call, int at, size_t index, Py_ssize_t length, size_t given) {
    if (length < 0 || given <= (size_t)length)
        return 0;
    place where = call_place(call, at);
    where.index = (Py_ssize_t)index;
    return fail_at(&where, PyExc_ValueError, "has %zd bytes, but its size is given as %zu", length, given);
}

static const api_buffer_option *find_buffer_option(const api_type *keys, int key) {
    for (const api_buffer_option *option = api_buffer_options; option->keys; option++)
        if (option->keys == keys && option->buffer == key)
            return option;
    return NULL;
}

/* Among the values of JIT options, each log buffer must be writable, and as long as its size option says. */
static int check_option_buffers(api_call *call, int at) {
    int keys_at = INDEX_OF(parameter_of(call, at)->options);
    const int *keys = call->words[keys_at].pointer;
    void **values = call->words[at].pointer;
    size_t count = call_integer(call, INDEX_OF(parameter_of(call, at)->count));
    for (size_t i = 0; i < count; i++) {
        const api_buffer_option *option = find_buffer_option(parameter_of(call, keys_at)->type, keys[i]);
        if (!option)
            continue;
        Py_ssize_t length;
        if (convert_item_as_buffer(call, at, i, true, &length))
            return -1;
        for (size_t j = 0; j < count; j++)
            if (keys[j] == option->size && check_item_size(call, at, i, length, (size_t)values[j]))
                return -1;
    }
    return 0;
}

/* A list of addresses, any of which may be a buffer, beside a list of their sizes. */
static int check_each_buffer(api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    const size_t *sizes = call->words[INDEX_OF(parameter->each)].pointer;
    size_t count = call_integer(call, INDEX_OF(parameter->count));
    if (check_count(call, INDEX_OF(parameter->each)))
        return -1;
    for (size_t i = 0; i < count; i++) {
        Py_ssize_t length;
        if (convert_item_as_buffer(call, at, i, parameter->is_written, &length) ||
            check_item_size(call, at, i, length, sizes[i]))
            return -1;
    }
    return 0;
}

static int check_length(const api_call *call, int at, size_t needed) {
    if (call->lengths[at] < 0 || needed <= (size_t)call->lengths[at])
        return 0;
    const place where = call_place(call, at);
    return fail_at(&where, PyExc_ValueError, "has %zd bytes, but %zu are needed", call->lengths[at], needed);
}

static int check_caller_buffer(api_call *call, int at) {
    size_t needed = 0;
    const api_word words[] = {call->words[0], {.pointer = &needed}};
    if (call->lengths[at] < 0)
        return 0;
    if (call_invoke_function(call, &api_functions[parameter_of(call, at)->sized_by], words))
        return -1;
    return check_length(call, at, needed);
}

static int check_input(api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    if (parameter->count && check_count(call, at))
        return -1;
    if (parameter->options)
        return check_option_buffers(call, at);
    if (parameter->each)
        return check_each_buffer(call, at);
    return check_length(call, at, parameter->needed_bytes);
}

/* Allocating outputs */

static int allocate_output(api_call *call, int at, const api_type *type, size_t count) {
    /* At least a word, since some attributes are written as wider than their type. */
    if (count == 1 && type->size < sizeof(api_word))
        call->words[at].pointer = keepalive_allocate(&call->keep, sizeof(api_word), sizeof(api_word));
    else
        call->words[at].pointer = keepalive_allocate_array(&call->keep, count, type);
    return call->words[at].pointer ? 0 : -1;
}

int call_fail_too_large(const api_call *call, int parameter) {
    const place where = call_place(call, parameter);
    return fail_at(&where, PyExc_MemoryError, "asks for more memory than there is");
}

static int allocate_counted(api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    uint64_t count = parameter->padded_length;
    if (parameter->count && read_count(call, at, &count))
        return -1;
    call->lengths[at] = (Py_ssize_t)count;
    /* A null list asks only for the count. */
    if (parameter->role == ROLE_OUT_LIST && count == 0)
        return 0;
    if (allocate_output(call, at, parameter->type, count))
        return parameter->count ? call_fail_too_large(call, INDEX_OF(parameter->count)) : -1;
    /* NVIDIA's bindings pad a text of the caller's length with spaces. */
    if (parameter->role == ROLE_OUT_TEXT && parameter->count)
        memset(call->words[at].pointer, ' ', count);
    return 0;
}

static int prepare_selected(api_call *call, int at) {
    int selector = INDEX_OF(parameter_of(call, at)->by);
    const api_type *type = call_selected_type(call, selector, (int64_t)call_integer(call, selector));
    const place where = call_place(call, at);
    if (!type)
        return -1;
    return parameter_of(call, at)->role == ROLE_SELECTED ? point_to_copy(call, at, type, &where)
                                                         : allocate_output(call, at, type, 1);
}

static int prepare(api_call *call, int at) {
    const api_field *parameter = parameter_of(call, at);
    switch (parameter->role) {
    case ROLE_CALLER_BUFFER:
        return check_caller_buffer(call, at);
    case ROLE_SELECTED:
    case ROLE_OUT_SELECTED:
        return prepare_selected(call, at);
    case ROLE_OUT:
        return allocate_output(call, at, parameter->type, max_size(parameter->padded_length, 1));
    case ROLE_OUT_TEXT:
    case ROLE_OUT_LIST:
        return allocate_counted(call, at);
    case ROLE_OUT_BORROWED:
        call->words[at].pointer = keepalive_allocate(&call->keep, sizeof(void *), sizeof(void *));
        return call->words[at].pointer ? 0 : -1;
    default:
        return check_input(call, at);
    }
}

int call_check_and_allocate(api_call *call) {
    for (int at = 0; at < call->function->count; at++)
        if (prepare(call, at))
            return -1;
    return 0;
}
