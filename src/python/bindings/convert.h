/* The rules that turn Python values into C values and back. Arguments and struct members share them.
 * Functions that return int give 0, or -1 with an exception that names the place. */
#ifndef CUPRIC_PYTHON_BINDINGS_CONVERT_H
#define CUPRIC_PYTHON_BINDINGS_CONVERT_H

#include "python/bindings/bindings.h"
#include "python/bindings/keepalive.h"
#include "python/place.h"

/* Writes `type->size` bytes. */
int convert_in(keepalive *keep, const api_type *type, PyObject *value, void *target, const place *where);

/* The same, except that a plain integer refuses a fraction too. */
int convert_exactly(keepalive *keep, const api_type *type, PyObject *value, void *target, const place *where);

/* Any whole number into any integer-like type, checking the range. */
int convert_integer(const api_type *type, PyObject *value, void *target, const place *where);

int convert_raw_address(PyObject *value, void **target, const place *where);

bool holds_objects(const Py_buffer *view);

int check_writable(PyObject *value, const Py_buffer *view, const place *where);

/* `*length` is the buffer's size, or -1 for an address that came as a number. */
int convert_address(keepalive *keep, PyObject *value, bool is_written, void **target, Py_ssize_t *length,
                    const place *where);

/* An instance of `type`'s class. Lent. */
cdata *convert_to_cdata(const api_type *type, PyObject *value, const place *where);

/* A list, a tuple or None, as a tuple that cannot change under us. Lent. */
PyObject *convert_to_tuple(keepalive *keep, PyObject *value, const place *where);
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
