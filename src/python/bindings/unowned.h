/* As retained.h, for structs in memory that no instance owns, such as a ctypes array. Nothing tells us when
 * that memory is freed, so an entry stays until its member is assigned again, or is found to hold another
 * value. */
#ifndef CUPRIC_PYTHON_BINDINGS_UNOWNED_H
#define CUPRIC_PYTHON_BINDINGS_UNOWNED_H

#include "python/bindings/bindings.h"

/* The list that a member retains. Borrowed. Null with no exception if there is none. */
PyObject *unowned_objects(const char *member);

int unowned_add_copy(PyObject **entries, const char *target, const char *source, size_t size);

/* `entries` may be null. */
int unowned_store(char *member, const void *value, size_t size, PyObject *entries);

/* Makes a member null if it still holds what was stored. Safe if its memory has been unmapped. */
int unowned_clear(char *member);

#endif
