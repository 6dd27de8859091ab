#include "python/core/tensor.h"

/// from cupric.core._results import Layout
/// @final
/// class StridedMemoryView(Object):
///     """The address and the layout of an array, which it keeps alive.
///
///     The stream `stream_ptr` is made to wait for the work that produces the array, unless it is -1.
///     """
///     __module__ = "cupric.core.utils"
///     def __del__(self) -> None: ...

enum { SOURCE, DTYPE, LAYOUT /* these two may be made on first use */ };

/* The Buffer or the view that it holds, if the memory is one of ours. */
static core_object *held_by(const tensor *array) {
    return array && array->deleter == core_drop_hold_from_any_thread ? array->owner : NULL;
}

/* Takes over `array`, which may be null after a failure. `dtype` may be null. */
static PyObject *view_wrap(module_state *state, tensor *array, PyObject *source, PyObject *dtype) {
    PyObject *view = array ? core_wrap(state, state->view, array, tensor_release) : NULL;
    /* The collector closes such a view, so that the buffer goes back to a resource that is still whole. */
    if (view)
        as_core(view)->release_calls_python = held_by(array) && held_by(array)->release_calls_python;
    return core_retain_in(core_retain_in(view, SOURCE, source), DTYPE, dtype);
}

/* Other libraries' arrays */

typedef enum { BY_DLPACK, BY_CUDA_INTERFACE, BY_EITHER } protocol;

static PyObject *import_array(PyObject *type, protocol how, PyObject *obj, PyObject *stream_ptr) {
    module_state *state = core_state((PyTypeObject *)type);
    intptr_t stream;
    if (protocol_stream_from(stream_ptr, "stream_ptr", &stream))
        return NULL;
    OWNED PyObject *dtype = NULL;
    tensor *array;
    if (how == BY_DLPACK)
        array = tensor_from_dlpack(obj, stream, false);
    else if (how == BY_CUDA_INTERFACE)
        array = tensor_from_interface(state, obj, true, stream, &dtype);
    else
        array = tensor_from_any(state, obj, stream, false, &dtype);
    return view_wrap(state, array, obj, dtype);
}

/// @classmethod
/// def from_dlpack(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
static PyObject *from_dlpack(PyObject *type, PyObject *obj, PyObject *stream_ptr) {
    return import_array(type, BY_DLPACK, obj, stream_ptr);
}

/// @classmethod
/// def from_cuda_array_interface(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
static PyObject *from_cuda_array_interface(PyObject *type, PyObject *obj, PyObject *stream_ptr) {
    return import_array(type, BY_CUDA_INTERFACE, obj, stream_ptr);
}

/// @classmethod
/// def from_any_interface(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self:
///     "By DLPack if the object has it, and otherwise by __cuda_array_interface__."
static PyObject *from_any_interface(PyObject *type, PyObject *obj, PyObject *stream_ptr) {
    return import_array(type, BY_EITHER, obj, stream_ptr);
}

/// def __new__(cls, obj: object, stream_ptr: SupportsIndex | None = None) -> Self: ...
static PyObject *view_new(PyObject *type, PyObject *obj, PyObject *stream_ptr) {
    return from_any_interface(type, obj, stream_ptr);
}

/// @classmethod
/// def from_array_interface(cls, obj: object) -> Self:
///     "By NumPy's __array_interface__."
static PyObject *from_array_interface(PyObject *type, PyObject *obj) {
    module_state *state = core_state((PyTypeObject *)type);
    OWNED PyObject *dtype = NULL;
    tensor *array = tensor_from_interface(state, obj, false, NO_ORDERING, &dtype);
    return view_wrap(state, array, obj, dtype);
}

/* Our own memory, in another layout */

static int check_fit(const tensor *array, size_t size) {
    int64_t count, least, greatest;
    if (tensor_measure(array, &count, &least, &greatest))
        return -1;
    size_t needed = count ? (size_t)((greatest + 1) * array->itemsize) : 0;
    if (count && least < 0)
        PyErr_Format(PyExc_ValueError, "the layout has items at negative offsets");
    else if (needed > size)
        PyErr_Format(PyExc_ValueError, "the buffer is too small: the layout needs %zu bytes of %zu", needed,
                     size);
    return PyErr_Occurred() ? -1 : 0;
}

/* An array over `size` bytes of `owner`, which the caller holds. `like` gives all but its layout. */
static tensor *lay_over(PyObject *owner, const tensor *like, size_t size, PyObject *shape, PyObject *strides,
                        int64_t itemsize) {
    tensor *array = tensor_from_sequences(shape, strides, itemsize, 1);
    if (!array || check_fit(array, size)) {
        tensor_release(array);
        return NULL;
    }
    array->address = like->address;
    array->type = like->type;
    array->device = like->device;
    array->is_readonly = like->is_readonly;
    array->deleter = core_drop_hold_from_any_thread;
    array->owner = owner;
    core_hold_again(as_core(owner));
    return array;
}

/// @classmethod
/// def from_buffer(
///     cls,
///     buffer: Buffer,
///     shape: Iterable[int],
///     strides: Iterable[int] | None = None,
///     *,
///     itemsize: int | None = None,
///     dtype: object = None,
///     is_readonly: bool = False,
/// ) -> Self:
///     "Gives a Buffer a shape and a type."
static PyObject *from_buffer(PyObject *type, PyObject *buffer, PyObject *shape, PyObject *strides,
                             PyObject *itemsize, PyObject *dtype, PyObject *is_readonly) {
    SCOPE(here, core_state((PyTypeObject *)type));
    const cupric_buffer *memory;
    if (core_check_type(buffer, here.state->buffer, "buffer") || !(memory = hold_object(&here, buffer)))
        return NULL;
    int truth = is_readonly ? PyObject_IsTrue(is_readonly) : 0, claimed = 0;
    tensor like = {.address = cupric_buffer_address(memory), .is_readonly = truth};
    if (truth < 0 || buffer_dl_device(buffer, &like.device) ||
        (is_given(itemsize) && core_int(itemsize, "itemsize", &claimed)))
        return NULL;
    if (!is_given(itemsize) && !is_given(dtype))
        return PyErr_Format(PyExc_ValueError, "either itemsize or dtype must be given");
    int64_t width = claimed;
    OWNED PyObject *read = NULL;
    if (is_given(dtype) && !(read = dtype_read(dtype, "dtype", &width, &like.type)))
        return NULL;
    if (is_given(itemsize) && claimed != width)
        return PyErr_Format(PyExc_ValueError, "itemsize %d does not match the dtype %S", claimed, read);
    tensor *array = lay_over(buffer, &like, cupric_buffer_size(memory), shape, strides, width);
    return view_wrap(here.state, array, buffer, read);
}

/* None for null `values`. */
static PyObject *tuple_of(const int64_t *values, int count, int64_t unit) {
    PyObject *tuple = values ? PyTuple_New(count) : Py_NewRef(Py_None);
    for (int i = 0; values && tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i] * unit);
        PyTuple_SET_ITEM(tuple, i, value);
        if (!value)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* What a slot holds, after `make` has filled it if it was empty. */
static PyObject *get_retained(PyObject *self, int slot, PyObject *(*make)(module_state *, const tensor *)) {
    SCOPE(here, as_core(self)->state);
    const tensor *array = hold_object(&here, self);
    if (!array)
        return NULL;
    PyObject *found = Py_XNewRef(as_core(self)->retained[slot]);
    if (!found && (found = make(here.state, array)))
        core_retain_in(self, slot, found);
    return found;
}

static PyObject *make_layout(module_state *state, const tensor *array) {
    return core_call(state, PYTHON_LAYOUT, "(NNNLNN)", tuple_of(array->shape, array->ndim, 1),
                     tuple_of(array->strides, array->ndim, 1),
                     tuple_of(array->strides, array->ndim, array->itemsize), (long long)array->itemsize,
                     PyBool_FromLong(tensor_is_contiguous(array, true)),
                     PyBool_FromLong(tensor_is_contiguous(array, false)));
}

/// @property
/// def _layout(self) -> Layout: ...
static PyObject *get_layout(PyObject *self) {
    return get_retained(self, LAYOUT, make_layout);
}

/// def view(self, layout: Layout | None = None, dtype: object = None) -> Self:
///     "The same memory, with another dtype or another view's layout."
static PyObject *view_again(PyObject *self, PyObject *layout, PyObject *dtype) {
    SCOPE(here, as_core(self)->state);
    const tensor *own = hold_object(&here, self);
    if (!own)
        return NULL;
    if (!is_given(layout) && !is_given(dtype))
        return Py_NewRef(self);
    if (is_given(layout) && !PyObject_HasAttrString(layout, "itemsize")) {
        raise_type_at(NAMED("layout"), "a view's layout", layout);
        return NULL;
    }
    tensor like = *own;
    int64_t count, least, greatest, itemsize = own->itemsize;
    if (tensor_measure(own, &count, &least, &greatest))
        return NULL;
    OWNED PyObject *read = is_given(dtype) ? dtype_read(dtype, "dtype", &itemsize, &like.type)
                                           : Py_XNewRef(as_core(self)->retained[DTYPE]);
    if (is_given(dtype) && !read)
        return NULL;
    OWNED PyObject *wanted = is_given(layout) ? Py_NewRef(layout) : get_layout(self);
    OWNED PyObject *shape = wanted ? PyObject_GetAttrString(wanted, "shape") : NULL;
    OWNED PyObject *strides = shape ? PyObject_GetAttrString(wanted, "strides") : NULL;
    OWNED PyObject *claimed = strides ? PyObject_GetAttrString(wanted, "itemsize") : NULL;
    if (!claimed)
        return NULL;
    if (PyLong_AsLongLong(claimed) != itemsize)
        return PyErr_Format(PyExc_ValueError, "the layout's itemsize, %S, does not match the dtype's, %d",
                            claimed, (int)itemsize);
    size_t size = count ? (size_t)((greatest + 1) * own->itemsize) : 0;
    tensor *array = lay_over(self, &like, size, shape, strides, itemsize);
    return view_wrap(here.state, array, as_core(self)->retained[SOURCE], read);
}

/* DLPack */

/// def __dlpack__(
///     self,
///     *,
///     stream: SupportsIndex | None = None,
///     max_version: tuple[int, int] | None = None,
///     dl_device: tuple[int, int] | None = None,
///     copy: bool | None = None,
/// ) -> Any:
///     "Lends the array, and makes `stream` wait for its source."
static PyObject *dlpack(PyObject *self, PyObject *stream, PyObject *max_version, PyObject *dl_device,
                        PyObject *copy) {
    SCOPE(here, as_core(self)->state);
    const tensor *array = hold_object(&here, self);
    if (!array)
        return NULL;
    return dlpack_export(self, as_core(self)->retained[SOURCE], array,
                         (dlpack_request){stream, max_version, dl_device, copy});
}

/// def __dlpack_device__(self) -> tuple[int, int]:
///     "DLPack's kind of device, and its ordinal."
static PyObject *dlpack_device(PyObject *self) {
    const tensor *array = core_require_open(self);
    return array ? Py_BuildValue("(ii)", array->device.type, array->device.id) : NULL;
}

/* Properties */

/// @property
/// def ptr(self) -> int: ...
static PyObject *get_ptr(PyObject *self) {
    const tensor *array = core_require_open(self);
    return array ? PyLong_FromVoidPtr(array->address) : NULL;
}

/// @property
/// def shape(self) -> tuple[int, ...]: ...
static PyObject *get_shape(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    const tensor *array = hold_object(&here, self);
    return array ? tuple_of(array->shape, array->ndim, 1) : NULL;
}

/// @property
/// def strides(self) -> tuple[int, ...] | None:
///     "In items; may be None for C's order."
static PyObject *get_strides(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    const tensor *array = hold_object(&here, self);
    return array ? tuple_of(array->strides, array->ndim, 1) : NULL;
}

/// @property
/// def size(self) -> int:
///     "In items."
static PyObject *get_size(PyObject *self) {
    const tensor *array = core_require_open(self);
    int64_t count, least, greatest;
    return !array || tensor_measure(array, &count, &least, &greatest) ? NULL : PyLong_FromLongLong(count);
}

static PyObject *make_dtype(module_state *state UNUSED, const tensor *array) {
    return array->type.bits ? dtype_from_dl(array->type) : Py_NewRef(Py_None);
}

/// @property
/// def dtype(self) -> Any: ...
static PyObject *get_dtype(PyObject *self) {
    return get_retained(self, DTYPE, make_dtype);
}

/// @property
/// def device_id(self) -> int:
///     "-1 for memory that only the host can access."
static PyObject *get_device_id(PyObject *self) {
    const tensor *array = core_require_open(self);
    return array ? PyLong_FromLong(array->device.type == DL_CPU ? -1 : array->device.id) : NULL;
}

/// @property
/// def is_device_accessible(self) -> bool: ...
static PyObject *get_is_device_accessible(PyObject *self) {
    const tensor *array = core_require_open(self);
    return array ? PyBool_FromLong(array->device.type != DL_CPU) : NULL;
}

/// @property
/// def readonly(self) -> bool: ...
static PyObject *get_readonly(PyObject *self) {
    const tensor *array = core_require_open(self);
    return array ? PyBool_FromLong(array->is_readonly) : NULL;
}

/// @property
/// def exporting_obj(self) -> object: ...
static PyObject *get_exporting_obj(PyObject *self) {
    return core_require_open(self) ? Py_NewRef(as_core(self)->retained[SOURCE]) : NULL;
}

static PyObject *repr(PyObject *self) {
    SCOPE(here, as_core(self)->state);
    const tensor *array = hold_object(&here, self);
    OWNED PyObject *shape = array ? tuple_of(array->shape, array->ndim, 1) : NULL;
    OWNED PyObject *strides = shape ? tuple_of(array->strides, array->ndim, 1) : NULL;
    if (!strides)
        return NULL;
    return PyUnicode_FromFormat("<StridedMemoryView of %s shape=%R strides=%R itemsize=%d>",
                                Py_TYPE(as_core(self)->retained[SOURCE])->tp_name, shape, strides,
                                (int)array->itemsize);
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(held_by(as_core(self)->pointer));
    return core_traverse(self, visit, arg);
}

#include "generated/python/core/view.h"

const core_class view_class = {
    DECLARED_StridedMemoryView,
    .slots =
        (PyType_Slot[]){{Py_tp_traverse, traverse}, {Py_tp_finalize, core_finalize}, {Py_tp_repr, repr}, {0}},
};
