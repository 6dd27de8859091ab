/* The functions that follow no shared rule. api/ names each of these. */
#include "python/bindings/call.h"

#include "loader/calls.h"

api_wrapper get_pointer_attribute, get_pointer_attributes, get_supported_archs;

/* Pointer attributes, whose types depend on the selector */

typedef union {
    CUDA_POINTER_ATTRIBUTE_P2P_TOKENS tokens;
    uint64_t bits;
    int number;
} attribute_value;

static int check_selector(const api_call *call, int parameter, CUpointer_attribute selector) {
#define CASE(name) case name:
    switch (selector) { CUpointer_attribute_VALUES(CASE) return 0; }
#undef CASE
    const place where = call_place(call, parameter);
    return fail_at(&where, PyExc_TypeError, "has the unknown selector %d", (int)selector);
}

static PyObject *attribute_to_python(module_state *state, CUpointer_attribute selector,
                                     const attribute_value *value) {
    switch (selector) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return convert_out(state, type_named("CUcontext"), value);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return convert_out(state, type_named("CUdeviceptr"), value);
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
        return convert_out(state, type_named("CUDA_POINTER_ATTRIBUTE_P2P_TOKENS"), value);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return convert_out(state, type_named("CUmemoryPool"), value);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return PyBool_FromLong(value->bits != 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return PyLong_FromLong(value->number);
    default:
        return PyLong_FromUnsignedLongLong(value->bits);
    }
}

PyObject *get_pointer_attribute(api_call *call) {
    enum { DATA, SELECTOR };
    CUpointer_attribute selector = (CUpointer_attribute)call->words[SELECTOR].bits;
    attribute_value *value = call->words[DATA].pointer =
        holder_allocate(&call->held, sizeof *value, _Alignof(attribute_value));
    if (!value || check_selector(call, SELECTOR, selector) || call_invoke(call))
        return NULL;
    return call_status_and(call, call_succeeded(call) ? attribute_to_python(call->held.state, selector, value)
                                                      : Py_NewRef(Py_None));
}

/* Steals `item`, which may be null after an exception; the list is then dropped too. */
static void set_item(PyObject **list, size_t index, PyObject *item) {
    if (item)
        PyList_SET_ITEM(*list, index, item);
    else
        Py_CLEAR(*list);
}

PyObject *get_pointer_attributes(api_call *call) {
    enum { COUNT, SELECTORS, DATA };
    size_t count = call->words[COUNT].bits;
    const CUpointer_attribute *selectors = call->words[SELECTORS].pointer;
    attribute_value *values = holder_allocate(&call->held, count * sizeof *values, _Alignof(attribute_value));
    void **slots = call->words[DATA].pointer =
        values ? holder_allocate(&call->held, count * sizeof *slots, sizeof *slots) : NULL;
    if (!slots)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (check_selector(call, SELECTORS, selectors[i]))
            return NULL;
        slots[i] = &values[i];
    }
    if (call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return call_status_and(call, Py_NewRef(Py_None));
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++)
        set_item(&list, i, attribute_to_python(call->held.state, selectors[i], &values[i]));
    return call_status_and(call, list);
}

/* A list whose length another function gives */

PyObject *get_supported_archs(api_call *call) {
    int count;
    cupric_status status;
    DETACHED(status = call_nvrtcGetNumSupportedArchs(&count));
    if (status != CUPRIC_OK)
        return raise_status(call->held.state, status);
    int *archs = call->words[0].pointer =
        holder_allocate(&call->held, (size_t)count * sizeof *archs, sizeof *archs);
    if (!archs || call_invoke(call))
        return NULL;
    if (!call_succeeded(call))
        return call_status_and(call, Py_NewRef(Py_None));
    PyObject *list = PyList_New(count);
    for (size_t i = 0; list && i < (size_t)count; i++)
        set_item(&list, i, PyLong_FromLong(archs[i]));
    return call_status_and(call, list);
}
