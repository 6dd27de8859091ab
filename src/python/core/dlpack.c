/* DLPack, both ways, in its first form and in its versioned one. */
#include "python/core/tensor.h"

typedef struct {
    void *data;
    dl_device device;
    int32_t ndim;
    dl_type type;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_plain {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_plain *);
} dl_plain;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

static const char plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static void delete_plain(void *pointer) {
    dl_plain *managed = pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

static void delete_versioned(void *pointer) {
    dl_versioned *managed = pointer;
    if (managed->deleter)
        managed->deleter(managed);
}

/* What we lend. */
typedef struct {
    union {
        dl_plain plain;
        dl_versioned versioned;
    };
    core_object *lender;
    int64_t extents[];
} loan;

static void end_loan(loan *lent) {
    core_return_from_anywhere(lent->lender);
    free(lent);
}

static void end_plain(dl_plain *managed) {
    end_loan(managed->context);
}

static void end_versioned(dl_versioned *managed) {
    end_loan(managed->context);
}

/* Taking */

/* An older producer lacks the later keywords, so they are dropped one by one. */
static PyObject *ask(PyObject *object, PyObject *stream, bool is_written) {
    static const char *const optional[] = {"copy", "max_version"};
    PyObject *method = PyObject_GetAttrString(object, "__dlpack__");
    PyObject *named = method ? Py_BuildValue("{sOs(ii)}", "stream", stream, "max_version", 1, 0) : NULL;
    if (named && is_written && PyDict_SetItemString(named, "copy", Py_False) < 0)
        Py_CLEAR(named);
    PyObject *capsule = named ? PyObject_VectorcallDict(method, NULL, 0, named) : NULL;
    for (size_t i = is_written ? 0 : 1;
         named && !capsule && i < COUNT_OF(optional) && PyErr_ExceptionMatches(PyExc_TypeError); i++) {
        PyErr_Clear();
        if (PyDict_DelItemString(named, optional[i]) == 0)
            capsule = PyObject_VectorcallDict(method, NULL, 0, named);
    }
    Py_XDECREF(named);
    Py_XDECREF(method);
    return capsule;
}

static PyObject *capsule_of(PyObject *object, intptr_t stream, bool is_written) {
    PyObject *pair = PyObject_CallMethod(object, "__dlpack_device__", NULL);
    dl_device device;
    bool ok =
        pair && PyArg_Parse(pair, "(ii);__dlpack_device__ must give two integers", &device.type, &device.id);
    Py_XDECREF(pair);
    if (!ok)
        return NULL;
    if (device.type == DL_CPU)
        return ask(object, Py_None, is_written);
    if (device.type != DL_CUDA && device.type != DL_CUDA_HOST && device.type != DL_CUDA_MANAGED)
        return PyErr_Format(PyExc_BufferError,
                            "the array is on a device of DLPack's kind %d, which is not CUDA's", device.type);
    PyObject *number = PyLong_FromSsize_t(stream);
    PyObject *capsule = number ? ask(object, number, is_written) : NULL;
    Py_XDECREF(number);
    /* A library that has no streams can still hold pinned or managed memory. */
    if (!capsule && device.type != DL_CUDA && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
        capsule = ask(object, Py_None, is_written);
    }
    return capsule;
}

static tensor *describe(const dl_tensor *theirs) {
    int64_t bits = (int64_t)theirs->type.bits * theirs->type.lanes, count, least, greatest;
    if (!bits || bits % 8)
        return (tensor *)PyErr_Format(PyExc_BufferError, "items of %d bits are not supported", (int)bits);
    tensor *made = tensor_create(theirs->ndim, theirs->strides);
    if (!made)
        return NULL;
    for (int i = 0; i < made->ndim; i++) {
        made->shape[i] = theirs->shape[i];
        if (theirs->strides)
            made->strides[i] = theirs->strides[i];
    }
    made->address = (char *)((uintptr_t)theirs->data + theirs->byte_offset);
    made->itemsize = bits / 8;
    made->type = theirs->type;
    made->device = theirs->device;
    if (tensor_measure(made, &count, &least, &greatest) == 0)
        return made;
    tensor_release(made);
    return NULL;
}

static tensor *take(PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, plain_name))
        return (tensor *)PyErr_Format(PyExc_BufferError,
                                      "__dlpack__ must give a DLPack capsule that has not been used, not %R",
                                      capsule);
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? versioned_name : plain_name);
    const dl_versioned *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != 1)
        return (tensor *)PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    tensor *made = describe(versioned ? &versioned->tensor : &((dl_plain *)managed)->tensor);
    if (!made)
        return NULL;
    PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
    made->is_copy = versioned && versioned->flags & DL_IS_COPIED;
    made->is_readonly = made->is_copy || (versioned && versioned->flags & DL_READ_ONLY);
    made->give_back = versioned ? delete_versioned : delete_plain;
    made->loan = managed;
    /* Our own lender is held directly, where the collector can see it. */
    if (versioned && versioned->deleter == end_versioned) {
        made->give_back = core_return_from_anywhere;
        made->loan = ((loan *)managed)->lender;
        free(managed);
    }
    return made;
}

/* PyTorch refuses to lend a tensor that needs a gradient. */
static PyObject *without_gradient(PyObject *object) {
    PyObject *needs = strcmp(Py_TYPE(object)->tp_name, "numpy.ndarray")
                          ? core_optional_attribute(object, "requires_grad")
                          : NULL;
    bool must_detach = needs == Py_True;
    Py_XDECREF(needs);
    return PyErr_Occurred() ? NULL
           : must_detach    ? PyObject_CallMethod(object, "detach", NULL)
                            : Py_NewRef(object);
}

tensor *tensor_from_dlpack(PyObject *object, intptr_t stream, bool is_written) {
    PyObject *plain = without_gradient(object);
    PyObject *capsule = plain ? capsule_of(plain, stream, is_written) : NULL;
    tensor *made = capsule ? take(capsule) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(plain);
    return made;
}

/* Lending */

/* A consumer renames the capsule that it takes over. */
static void drop_unused(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (name && (strcmp(name, plain_name) == 0 || strcmp(name, versioned_name) == 0))
        end_loan(PyCapsule_GetPointer(capsule, name));
}

static PyObject *lend(PyObject *self, const tensor *described, dl_device device, bool is_versioned) {
    int ndim = described->ndim;
    loan *lent = calloc(1, sizeof *lent + 2 * (size_t)ndim * sizeof *lent->extents);
    if (!lent)
        return PyErr_NoMemory();
    dl_tensor ours = {described->address,   device, ndim, described->type, lent->extents,
                      lent->extents + ndim, 0};
    int64_t dense = 1;
    for (int i = ndim - 1; i >= 0; i--) {
        ours.shape[i] = described->shape[i];
        ours.strides[i] = described->strides ? described->strides[i] : dense;
        dense *= ours.shape[i];
    }
    if (is_versioned)
        lent->versioned =
            (dl_versioned){1, 0, lent, end_versioned, described->is_readonly ? DL_READ_ONLY : 0, ours};
    else
        lent->plain = (dl_plain){ours, lent, end_plain};
    core_lend(lent->lender = as_core(self));
    PyObject *capsule = PyCapsule_New(lent, is_versioned ? versioned_name : plain_name, drop_unused);
    if (!capsule)
        end_loan(lent);
    return capsule;
}

static int order_consumer(module_state *state, PyObject *source, dl_device device, PyObject *given) {
    /* None is the legacy stream, but from a consumer of memory that the host can read it means that it has
     * none. */
    intptr_t stream = device.type == DL_CUDA ? LEGACY_STREAM : NO_ORDERING;
    if (is_given(given) && ordering_from(given, "stream", &stream))
        return -1;
    if (stream == NO_ORDERING || device.type == DL_CPU)
        return 0;
    if (PyObject_TypeCheck(source, state->buffer)) {
        /* It is borrowed, so it is there even if it has been closed. */
        cupric_buffer *buffer = as_core(source)->pointer;
        return buffer ? order_streams(state, stream, 0, buffer) : 0;
    }
    PyObject *dtype = NULL;
    tensor *again = tensor_from_any(state, source, stream, false, &dtype);
    Py_XDECREF(dtype);
    tensor_release(again);
    return again ? 0 : -1;
}

PyObject *dlpack_export(PyObject *self, PyObject *source, const tensor *described, ARGUMENTS) {
    BIND("__dlpack__", 0, 0xf, "stream", "max_version", "dl_device", "copy");
    int major = 0, minor;
    dl_device device = described->device;
    if (is_given(bound[1]) && !PyArg_Parse(bound[1], "(ii);it must be two integers", &major, &minor))
        return raise_again_at(NAMED("max_version")), NULL;
    if (is_given(bound[2]) &&
        !PyArg_Parse(bound[2], "(ii);it must be two integers", &device.type, &device.id))
        return raise_again_at(NAMED("dl_device")), NULL;
    bool is_same = device.type == described->device.type && device.id == described->device.id;
    if (bound[3] == Py_True || !(is_same || (device.type == DL_CPU && described->device.type != DL_CUDA)))
        return PyErr_Format(PyExc_BufferError, "that would take a copy, which is not supported");
    if (!described->type.bits)
        return PyErr_Format(PyExc_BufferError, "DLPack needs a dtype, and one that it knows");
    if (described->is_readonly && major < 1)
        return PyErr_Format(PyExc_BufferError, "read-only memory needs a consumer of DLPack 1.0 or later");
    return order_consumer(as_core(self)->state, source, device, bound[0])
               ? NULL
               : lend(self, described, device, major >= 1);
}
