/* The objects that a struct's pointer members point into. The instance that owns the storage has a dict from
 * the address of each such member to a list of objects. Neither the dict nor a list is ever changed: an
 * assignment makes a new dict, so a call in progress keeps the old objects by holding the old dict. A struct
 * that was made from an address uses its container's dict, or with no container the table of unowned.h. */
#ifndef CUPRIC_PYTHON_BINDINGS_RETAINED_H
#define CUPRIC_PYTHON_BINDINGS_RETAINED_H

#include "python/bindings/bindings.h"

/* The instance that owns the record's storage, or null if none does. */
static inline cdata *retained_storage_owner(cdata *record) {
    cdata *root = cdata_root(record);
    return root->is_from_address ? root->container : root;
}

/* If this is true, no member of the record retains anything. It may be false though none does. */
static inline bool retained_is_empty(cdata *record) {
    return !cdata_root(record)->retained && !cdata_root(record)->is_from_address;
}

/* Each `entries` is such a dict under construction, null while it is empty. */

int retained_add(PyObject **entries, const char *member, PyObject *objects);

/* Adds the entries that a copy of `source` at `target` needs. */
int retained_add_copy(PyObject **entries, const char *target, cdata *source);

/* Writes the `size` bytes of `value` to a member, and retains `entries` in place of what that member
 * retained. */
int retained_store(cdata *record, char *member, const void *value, size_t size, PyObject **entries);

/* The storage that the list member at `member` points to. Borrowed. Null with no exception if the record does
 * not retain it. */
cdata *retained_list_storage(cdata *record, const char *member, const api_type *type);

/* As in NVIDIA's bindings, a list that is assigned through a struct made from an address lives only as long
 * as that struct, and then its member becomes null. This records such a list; `objects` is null if it is
 * empty. */
int retained_record_list(cdata *record, const char *member, PyObject *objects);

/* Makes those members null, when the struct is destroyed. Leaves a pending exception as it is. */
void retained_clear_lists(cdata *root);

#endif
