/* What the pointer members of structs in other people's memory point into. Nothing says when such memory
 * goes, so an entry stays until its member is assigned again, or is found to hold something else. The
 * functions correspond to those of retained.h. */
#ifndef CUPRIC_PYTHON_BINDINGS_UNOWNED_H
#define CUPRIC_PYTHON_BINDINGS_UNOWNED_H

#include "python/bindings/bindings.h"

/* Lent; null if there are none. */
PyObject *unowned_objects(const char *member);

int unowned_add_copy(PyObject **entries, const char *target, const char *source, size_t size);

/* `entries` may be null. */
int unowned_store(char *member, const void *value, size_t size, PyObject *entries);

/* Makes a member null if it is still what was stored. Its memory may be gone. */
int unowned_clear(char *member);

#endif
