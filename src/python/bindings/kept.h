/* What a struct's pointer members point into. The cell that owns the storage keeps a dict from each such
 * member's address to a list of objects. Neither is changed once made: a write makes a new dict. */
#ifndef CUPRIC_PYTHON_BINDINGS_KEPT_H
#define CUPRIC_PYTHON_BINDINGS_KEPT_H

#include "python/bindings/bindings.h"

/* Each `entries` is such a dict under construction, null while it is empty. */

int kept_add(PyObject **entries, const char *member, PyObject *objects);

/* Adds the entries that a copy of `source` at `target` needs. */
int kept_add_copy(PyObject **entries, const char *target, cell *source);

/* Adds the record's own entries, except those for the `size` bytes at `data`. */
int kept_add_others(PyObject **entries, cell *record, const char *data, size_t size);

/* The storage that the list member at `member` points to, if the record keeps it. Lent. */
cell *kept_storage(cell *record, const char *member, const api_type *type);

#endif
