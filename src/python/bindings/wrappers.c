/* The functions whose results follow no shared rule. api/ names each of these. */
#include "python/bindings/call.h"

#include "base/util.h"
#include "loader/calls.h"

api_wrapper get_pointer_attributes, get_range_attribute, get_range_attributes, get_coredump_attribute,
    set_coredump_attribute, get_supported_archs, dump_logs, make_struct;

/* The result of a call that has failed. */
static PyObject *status_and_none(api_call *call) {
    return call_status_and(call, Py_NewRef(Py_None));
}

/* Several attributes at once */

typedef PyObject *item_reader(api_call *call, size_t index, const void *value);

/* Calls with `slots` as the parameter `data`, and gives (status, list). */
static PyObject *call_for_list(api_call *call, int data, void **slots, size_t count, item_reader *read) {
    call->words[data].pointer = slots;
    if (call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return status_and_none(call);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        if (list_append_steal(list, read(call, i, slots[i])))
            Py_CLEAR(list);
    return call_status_and(call, list);
}

/* The positions of the parameters, as in each enum below. */
enum { POINTER_COUNT, POINTER_SELECTORS, POINTER_DATA };

static const api_type *pointer_attribute_type(api_call *call, size_t index) {
    return call_selected_type(call, POINTER_SELECTORS,
                              ((int *)call->words[POINTER_SELECTORS].pointer)[index]);
}

static PyObject *read_pointer_attribute(api_call *call, size_t index, const void *value) {
    return convert_out(call->keep.state, pointer_attribute_type(call, index), value);
}

PyObject *get_pointer_attributes(api_call *call) {
    size_t count = call_integer(call, POINTER_COUNT);
    void **slots = keepalive_allocate(&call->keep, count * sizeof *slots, sizeof *slots);
    if (!slots)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const api_type *type = pointer_attribute_type(call, i);
        if (!type || !(slots[i] = keepalive_allocate(&call->keep, max_size(type->size, sizeof(api_word)),
                                                     sizeof(api_word))))
            return NULL;
    }
    return call_for_list(call, POINTER_DATA, slots, count, read_pointer_attribute);
}

/* Attributes of a managed range: one int, except for the list of devices that access it. The runtime numbers
 * them as the driver does. */

enum { RANGE_DATA, RANGE_SIZE, RANGE_SELECTOR, RANGE_COUNT };

static void *allocate_range_value(api_call *call, int selector, size_t size) {
    const api_type *selectors = call->function->parameters[RANGE_SELECTOR].type;
    if (!enumerator_name(selectors, selector)) {
        call_fail_unknown_selector(call, RANGE_SELECTOR, selector);
        return NULL;
    }
    void *value = keepalive_allocate(&call->keep, max_size(size, sizeof(int)), sizeof(int));
    if (!value)
        call_fail_too_large(call, RANGE_SIZE);
    return value;
}

static PyObject *read_range_value(api_call *call, int selector, size_t size, const void *value) {
    static const api_type integer = {.kind = TYPE_INTEGER, .size = sizeof(int), .is_signed = true};
    if (selector == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY)
        return list_from_array(call->keep.state, &integer, value, size / sizeof(int));
    return load_integer(&integer, value);
}

PyObject *get_range_attribute(api_call *call) {
    int selector = (int)call_integer(call, RANGE_SELECTOR);
    size_t size = call_integer(call, RANGE_SIZE);
    void *value = call->words[RANGE_DATA].pointer = allocate_range_value(call, selector, size);
    if (!value || call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return status_and_none(call);
    return call_status_and(call, read_range_value(call, selector, size, value));
}

static PyObject *read_range_attribute(api_call *call, size_t index, const void *value) {
    return read_range_value(call, ((int *)call->words[RANGE_SELECTOR].pointer)[index],
                            ((size_t *)call->words[RANGE_SIZE].pointer)[index], value);
}

PyObject *get_range_attributes(api_call *call) {
    const int *selectors = call->words[RANGE_SELECTOR].pointer;
    const size_t *sizes = call->words[RANGE_SIZE].pointer;
    size_t count = call_integer(call, RANGE_COUNT);
    void **slots = keepalive_allocate(&call->keep, count * sizeof *slots, sizeof *slots);
    if (!slots)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!(slots[i] = allocate_range_value(call, selectors[i], sizes[i])))
            return NULL;
    return call_for_list(call, RANGE_DATA, slots, count, read_range_attribute);
}

/* Core dump settings. The value's size is passed beside it, and a string is passed as its characters, not as
 * a pointer to them. */

enum { SETTING, SETTING_VALUE, SETTING_SIZE, LONGEST_SETTING = 1024 };

PyObject *get_coredump_attribute(api_call *call) {
    const api_type *type = call_selected_type(call, SETTING, (int64_t)call_integer(call, SETTING));
    if (!type)
        return NULL;
    char *value = keepalive_allocate(&call->keep, LONGEST_SETTING + 1, sizeof(api_word));
    if (!value)
        return NULL;
    size_t size = type->kind == TYPE_STRING ? LONGEST_SETTING : type->size;
    call->words[SETTING_VALUE].pointer = value;
    call->words[SETTING_SIZE].pointer = &size;
    if (call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return status_and_none(call);
    return call_status_and(call, type->kind == TYPE_STRING ? PyBytes_FromString(value)
                                                           : convert_out(call->keep.state, type, value));
}

PyObject *set_coredump_attribute(api_call *call) {
    const api_type *type = call_selected_type(call, SETTING, (int64_t)call_integer(call, SETTING));
    if (!type)
        return NULL;
    api_word *value = &call->words[SETTING_VALUE];
    if (type->kind == TYPE_STRING)
        value->pointer = *(char **)value->pointer;
    /* Like NVIDIA's bindings, we do not count the NUL. */
    size_t size = type->kind == TYPE_STRING ? strlen(value->pointer) : type->size;
    call->words[SETTING_SIZE].pointer = &size;
    return call_finish(call);
}

/* A list whose length another function gives */

PyObject *get_supported_archs(api_call *call) {
    int count;
    cupric_status status;
    WITHOUT_GIL(status = call_nvrtcGetNumSupportedArchs(&count));
    if (status == CUPRIC_NVRTC_ERROR) {
        call->result.status = cupric_error_code();
        return status_and_none(call);
    }
    if (status != CUPRIC_OK)
        return raise_status(call->keep.state, status);
    const api_type *type = call->function->parameters[0].type;
    char *archs = call->words[0].pointer = keepalive_allocate_array(&call->keep, (size_t)count, type);
    if (!archs || call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return status_and_none(call);
    return call_status_and(call, list_from_array(call->keep.state, type, archs, (size_t)count));
}

/* When the log does not fit, driver 580 writes a notice and the newest messages, and overruns the buffer by
 * up to 7 bytes. So it is given a smaller size. That is not needed if the buffer holds the longest log, or is
 * too small for even one message after the notice. */

enum { LOG_SIZE = 2, NOTICE_AND_MESSAGE = 128, LONGEST_LOG = 25600, LOG_MARGIN = 16 };

PyObject *dump_logs(api_call *call) {
    size_t *size = call->words[LOG_SIZE].pointer;
    if (*size > NOTICE_AND_MESSAGE && *size < LONGEST_LOG)
        *size -= LOG_MARGIN;
    return call_finish(call);
}

/* An inline function of the headers, which puts its arguments into a struct's members in order */

PyObject *make_struct(api_call *call) {
    const api_type *type = call->function->result;
    PyObject *made = (PyObject *)cdata_create_for(call->keep.state, type, 1);
    for (uint32_t i = 0; made && i < type->count; i++)
        if (PyObject_SetAttrString(made, type->members[i].name, call->objects[i]) < 0)
            Py_CLEAR(made);
    return made;
}
