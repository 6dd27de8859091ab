/* What a struct's pointer members point into. The cell that owns the storage keeps a dict from each such
 * member's address to a list of objects. Neither is changed once made: a write makes a new dict. An alias
 * uses the dict of the cell that it lies in, and with no such cell the table of foreign.h. */
#ifndef CUPRIC_PYTHON_BINDINGS_KEPT_H
#define CUPRIC_PYTHON_BINDINGS_KEPT_H

#include "python/bindings/bindings.h"

/* The cell that owns the record's storage. Null if none does. */
static inline cell *kept_keeper(cell *record) {
    cell *root = cell_root(record);
    return root->is_alias ? root->aliased : root;
}

/* If this holds, no member of the record keeps anything. */
static inline bool kept_is_empty(cell *record) {
    return !cell_root(record)->kept && !cell_root(record)->is_alias;
}

/* Each `entries` is such a dict under construction, null while it is empty. */

int kept_add(PyObject **entries, const char *member, PyObject *objects);

/* Adds the entries that a copy of `source` at `target` needs. */
int kept_add_copy(PyObject **entries, const char *target, cell *source);

/* Writes the `size` bytes of `value` to a member, for which the record keeps `entries` from then on. */
int kept_store(cell *record, char *member, const void *value, size_t size, PyObject **entries);

/* The storage that the list member at `member` points to, if the record keeps it. Lent. Null may come with
 * an exception. */
cell *kept_storage(cell *record, const char *member, const api_type *type);

/* As in NVIDIA's bindings, a list that was assigned through an alias goes with it, and its member becomes
 * null. The first notes such a list, whose `objects` are null if it is empty. The second keeps any exception.
 */
int kept_note_list(cell *record, const char *member, PyObject *objects);
void kept_withdraw_lists(cell *alias);

#endif
