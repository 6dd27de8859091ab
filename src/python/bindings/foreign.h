/* What the pointer members of structs in other people's memory point into. Nothing says when such memory
 * goes, so an entry stays until its member is assigned again, or is found to hold something else. The
 * functions correspond to those of kept.h. */
#ifndef CUPRIC_PYTHON_BINDINGS_FOREIGN_H
#define CUPRIC_PYTHON_BINDINGS_FOREIGN_H

#include "python/bindings/bindings.h"

/* Lent; null if there are none. */
PyObject *foreign_objects(const char *member);

int foreign_add_copy(PyObject **entries, const char *target, const char *source, size_t size);

/* `entries` may be null. */
int foreign_store(char *member, const void *value, size_t size, PyObject *entries);

/* Makes a member null if it is still what was stored. Its memory may be gone. */
int foreign_withdraw(char *member);

#endif
