/* Importing other libraries' arrays, and exporting ours. Functions that return int give 0, or -1 with an
 * exception. */
#ifndef CUPRIC_PYTHON_CORE_TENSOR_H
#define CUPRIC_PYTHON_CORE_TENSOR_H

#include "python/core/core.h"

/* DLPack's values and layouts. */
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL };

typedef struct {
    int32_t type, id;
} dl_device;

typedef struct {
    uint8_t code, bits; /* no bits for a type that DLPack lacks */
    uint16_t lanes;
} dl_type;

typedef struct {
    char *address;
    int ndim;
    int64_t *shape, *strides; /* strides count items, and may be null for C's order */
    int64_t itemsize;
    dl_type type;
    dl_device device;
    bool is_readonly;
    bool is_copy; /* of the producer's array, and so read-only too: a write to it would be lost */
    void (*deleter)(void *owner); /* may be null; works on any thread */
    void *owner;                  /* what keeps the memory valid */
} tensor;

/* Streams, as DLPack and the array interface number them. */
#define NO_ORDERING ((intptr_t)-1)
#define LEGACY_STREAM ((intptr_t)1)

/* tensor.c */

/* With room for its shape and, if asked, its strides. */
tensor *tensor_create(Py_ssize_t ndim, bool has_strides);
void tensor_release(void *made);

/* From sequences of integers. `strides` may be None. If `unit` is not 1 they are in bytes. */
tensor *tensor_from_sequences(PyObject *shape, PyObject *strides, int64_t itemsize, int64_t unit);

/* Refuses extents that are negative or overflow. Gives the number of items, and the least and the greatest
 * offset of one. */
int tensor_measure(const tensor *made, int64_t *count, int64_t *least, int64_t *greatest);

/* In C's order, or Fortran's. */
bool tensor_is_contiguous(const tensor *made, bool is_c);

/* Reads a stream in that numbering. None is an error. */
int protocol_stream_from(PyObject *object, const char *argument, intptr_t *stream);

/* Makes one stream wait for another, or for a Buffer's if `buffer` is not null. */
int order_streams(module_state *state, intptr_t consumer, intptr_t producer, cupric_buffer *buffer);

/* Each makes `stream` wait for the work that produces the array. `*dtype` becomes a NumPy dtype, or stays
 * null. With `is_written` the producer is told not to copy. */
tensor *tensor_from_dlpack(PyObject *object, intptr_t stream, bool is_written);
tensor *tensor_from_interface(module_state *state, PyObject *object, bool is_cuda, intptr_t stream,
                              PyObject **dtype);
tensor *tensor_from_any(module_state *state, PyObject *object, intptr_t stream, bool is_written,
                        PyObject **dtype);

int buffer_dl_device(PyObject *buffer, dl_device *device);

/* dtype.c */

PyObject *dtype_from_dl(dl_type type);
/* Of anything that numpy.dtype takes. */
PyObject *dtype_read(PyObject *given, const char *argument, int64_t *itemsize, dl_type *type);
/* Likewise. Raises if its items are, or have among their fields, Python objects. */
int dtype_refuse_objects(PyObject *given, const char *argument);

/* dlpack.c */

/* The arguments of __dlpack__. Each may be null. */
typedef struct {
    PyObject *stream, *max_version, *dl_device, *copy;
} dlpack_request;

/* Implements __dlpack__ for `self`, which the caller holds; so does the capsule. `source` is asked to make
 * the consumer's stream wait. */
PyObject *dlpack_export(PyObject *self, PyObject *source, const tensor *described, dlpack_request request);

#endif
