/* The rules that turn Python values into C values and back. Arguments and struct members share them.
 * An exception's message names the argument or member that `where` describes. */
#ifndef CUPRIC_PYTHON_BINDINGS_CONVERT_H
#define CUPRIC_PYTHON_BINDINGS_CONVERT_H

#include "python/bindings/bindings.h"
#include "python/bindings/keepalive.h"
#include "python/common/place.h"

/* Writes `type->size` bytes. */
int convert_in(keepalive *keep, const api_type *type, PyObject *value, void *target, const place *where);

/* The same, except that a float with a fraction is refused for an integer, where convert_in truncates it. */
int convert_exactly(keepalive *keep, const api_type *type, PyObject *value, void *target, const place *where);

/* Any whole number into any integer-like type, checking the range. */
int convert_integer(const api_type *type, PyObject *value, void *target, const place *where);

/* An integer or None. */
int convert_raw_address(PyObject *value, void **target, const place *where);

/* Whether a buffer's items are, or contain, references to Python objects. */
bool holds_objects(const Py_buffer *view);

/* Raises TypeError unless C may write to this buffer of `value`. */
int check_writable(PyObject *value, const Py_buffer *view, const place *where);

/* An integer, None, a buffer or a struct. `*length` is its size in bytes, or -1 for an integer or None. */
int convert_address(keepalive *keep, PyObject *value, bool is_written, void **target, Py_ssize_t *length,
                    const place *where);

/* An instance of `type`'s class. Borrowed. */
cdata *convert_to_cdata(const api_type *type, PyObject *value, const place *where);

/* A list, a tuple or None, as a tuple, which no other thread can change. Borrowed from `keep` or the caller.
 */
PyObject *convert_to_tuple(keepalive *keep, PyObject *value, const place *where);

/* Converts each item of a tuple, into an array at `target`. */
int convert_items(keepalive *keep, const api_type *type, PyObject *items, char *target, const place *where);

/* kernel_params.c */
int convert_kernel_params(keepalive *keep, PyObject *value, void **target, const place *where);

/* Python keeps one copy of each bytes object shorter than two, so writing into one would alter them all. */
static inline bool is_shared_bytes(PyObject *value) {
    return PyBytes_Check(value) && PyBytes_GET_SIZE(value) < 2;
}

/* A copy of the C value. */
PyObject *convert_out(module_state *state, const api_type *type, const void *source);

/* An integer-like value, extended to 64 bits by its sign. */
uint64_t load_bits(const api_type *type, const void *source);
PyObject *load_integer(const api_type *type, const void *source);

#endif
