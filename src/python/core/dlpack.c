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

/* What we export: the consumer's struct, and a hold on the object that owns the memory. */
typedef struct {
    union {
        dl_plain plain;
        dl_versioned versioned;
    };
    core_object *owner;
    int64_t extents[];
} exported;

static void delete_export(exported *made) {
    core_drop_hold_from_any_thread(made->owner);
    free(made);
}

static void delete_plain_export(dl_plain *managed) {
    delete_export(managed->context);
}

static void delete_versioned_export(dl_versioned *managed) {
    delete_export(managed->context);
}

/* Importing */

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
    if (!bits || bits % 8) {
        PyErr_Format(PyExc_BufferError, "items of %d bits are not supported", (int)bits);
        return NULL;
    }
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

static tensor *import_capsule(PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, plain_name)) {
        PyErr_Format(PyExc_BufferError,
                     "__dlpack__ must give a DLPack capsule that has not been used, not %R", capsule);
        return NULL;
    }
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? versioned_name : plain_name);
    const dl_versioned *versioned = is_versioned ? managed : NULL;
    if (versioned && versioned->major != 1) {
        PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
        return NULL;
    }
    tensor *made = describe(versioned ? &versioned->tensor : &((dl_plain *)managed)->tensor);
    if (!made)
        return NULL;
    PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
    made->is_copy = versioned && versioned->flags & DL_IS_COPIED;
    made->is_readonly = made->is_copy || (versioned && versioned->flags & DL_READ_ONLY);
    made->deleter = versioned ? delete_versioned : delete_plain;
    made->owner = managed;
    /* An owner of ours is held directly, where the collector can see it. */
    if (versioned && versioned->deleter == delete_versioned_export) {
        made->deleter = core_drop_hold_from_any_thread;
        made->owner = ((exported *)managed)->owner;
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
    if (PyErr_Occurred())
        return NULL;
    return must_detach ? PyObject_CallMethod(object, "detach", NULL) : Py_NewRef(object);
}

tensor *tensor_from_dlpack(PyObject *object, intptr_t stream, bool is_written) {
    PyObject *plain = without_gradient(object);
    PyObject *capsule = plain ? capsule_of(plain, stream, is_written) : NULL;
    tensor *made = capsule ? import_capsule(capsule) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(plain);
    return made;
}

/* Exporting */

/* A consumer renames the capsule that it takes over. */
static void drop_unused(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    if (name && (strcmp(name, plain_name) == 0 || strcmp(name, versioned_name) == 0))
        delete_export(PyCapsule_GetPointer(capsule, name));
}

static PyObject *export_capsule(PyObject *self, const tensor *described, dl_device device,
                                bool is_versioned) {
    int ndim = described->ndim;
    exported *made = calloc(1, sizeof *made + 2 * (size_t)ndim * sizeof *made->extents);
    if (!made)
        return PyErr_NoMemory();
    dl_tensor ours = {described->address,   device, ndim, described->type, made->extents,
                      made->extents + ndim, 0};
    int64_t dense = 1;
    for (int i = ndim - 1; i >= 0; i--) {
        ours.shape[i] = described->shape[i];
        ours.strides[i] = described->strides ? described->strides[i] : dense;
        dense *= ours.shape[i];
    }
    if (is_versioned)
        made->versioned = (dl_versioned){
            1, 0, made, delete_versioned_export, described->is_readonly ? DL_READ_ONLY : 0, ours};
    else
        made->plain = (dl_plain){ours, made, delete_plain_export};
    core_hold_again(made->owner = as_core(self));
    PyObject *capsule = PyCapsule_New(made, is_versioned ? versioned_name : plain_name, drop_unused);
    if (!capsule)
        delete_export(made);
    return capsule;
}

static int order_consumer(module_state *state, PyObject *source, dl_device device, PyObject *given) {
    /* None is the legacy stream, but from a consumer of memory that the host can read it means that it has
     * none. */
    intptr_t stream = device.type == DL_CUDA ? LEGACY_STREAM : NO_ORDERING;
    if (is_given(given) && protocol_stream_from(given, "stream", &stream))
        return -1;
    if (stream == NO_ORDERING || device.type == DL_CPU)
        return 0;
    if (PyObject_TypeCheck(source, state->buffer)) {
        /* It is held, so it is there even if it has been closed. */
        cupric_buffer *buffer = as_core(source)->pointer;
        return buffer ? order_streams(state, stream, 0, buffer) : 0;
    }
    PyObject *dtype = NULL;
    tensor *again = tensor_from_any(state, source, stream, false, &dtype);
    Py_XDECREF(dtype);
    tensor_release(again);
    return again ? 0 : -1;
}

PyObject *dlpack_export(PyObject *self, PyObject *source, const tensor *described, dlpack_request request) {
    int major = 0, minor;
    dl_device device = described->device;
    if (is_given(request.max_version) &&
        !PyArg_Parse(request.max_version, "(ii);it must be two integers", &major, &minor)) {
        raise_again_at(NAMED("max_version"));
        return NULL;
    }
    if (is_given(request.dl_device) &&
        !PyArg_Parse(request.dl_device, "(ii);it must be two integers", &device.type, &device.id)) {
        raise_again_at(NAMED("dl_device"));
        return NULL;
    }
    bool is_same = device.type == described->device.type && device.id == described->device.id;
    if (request.copy == Py_True || !(is_same || (device.type == DL_CPU && described->device.type != DL_CUDA)))
        return PyErr_Format(PyExc_BufferError, "that would take a copy, which is not supported");
    if (!described->type.bits)
        return PyErr_Format(PyExc_BufferError, "DLPack needs a dtype, and one that it knows");
    if (described->is_readonly && major < 1)
        return PyErr_Format(PyExc_BufferError, "read-only memory needs a consumer of DLPack 1.0 or later");
    return order_consumer(as_core(self)->state, source, device, request.stream)
               ? NULL
               : export_capsule(self, described, device, major >= 1);
}
