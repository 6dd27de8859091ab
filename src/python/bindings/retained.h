/* What a struct's pointer members point into. The cdata that owns the storage keeps a dict from each such
 * member's address to a list of objects. Neither is changed once made: a write makes a new dict. An alias
 * uses the dict of the cdata that it lies in, and with no such cdata the table of unowned.h. */
#ifndef CUPRIC_PYTHON_BINDINGS_RETAINED_H
#define CUPRIC_PYTHON_BINDINGS_RETAINED_H

#include "python/bindings/bindings.h"

/* The cdata that owns the record's storage. Null if none does. */
static inline cdata *retained_storage_owner(cdata *record) {
    cdata *root = cdata_root(record);
    return root->is_from_address ? root->container : root;
}

/* If this holds, no member of the record keeps anything. */
static inline bool retained_is_empty(cdata *record) {
    return !cdata_root(record)->retained && !cdata_root(record)->is_from_address;
}

/* Each `entries` is such a dict under construction, null while it is empty. */

int retained_add(PyObject **entries, const char *member, PyObject *objects);

/* Adds the entries that a copy of `source` at `target` needs. */
int retained_add_copy(PyObject **entries, const char *target, cdata *source);

/* Writes the `size` bytes of `value` to a member, for which the record keeps `entries` from then on. */
int retained_store(cdata *record, char *member, const void *value, size_t size, PyObject **entries);

/* The storage that the list member at `member` points to, if the record keeps it. Lent. Null may come with
 * an exception. */
cdata *retained_list_storage(cdata *record, const char *member, const api_type *type);

/* As in NVIDIA's bindings, a list that was assigned through an alias goes with it, and its member becomes
 * null. The first notes such a list, whose `objects` are null if it is empty. The second keeps any exception.
 */
int retained_record_list(cdata *record, const char *member, PyObject *objects);
void retained_clear_lists(cdata *alias);

#endif
