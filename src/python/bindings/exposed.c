/* The structs whose addresses the program has been given, so that an alias can find the one that it lies in.
 */
#include "python/bindings/bindings.h"

#include <search.h>

/* A tree of cells, which it does not keep alive. The interpreter's lock guards it. */
static void *exposed;

static uintptr_t last_byte(const cell *self) {
    return (uintptr_t)self->data + (self->count ? self->count * self->type->size - 1 : 0);
}

static int compare_storage(const void *first, const void *second) {
    if (last_byte(first) < (uintptr_t)((const cell *)second)->data)
        return -1;
    return last_byte(second) < (uintptr_t)((const cell *)first)->data;
}

int exposed_add(cell *view) {
    cell *root = cell_root(view);
    if (root->is_exposed || root->is_alias || root->type->kind != TYPE_RECORD)
        return 0;
    if (!tsearch(root, &exposed, compare_storage)) {
        PyErr_NoMemory();
        return -1;
    }
    root->is_exposed = true;
    return 0;
}

void exposed_remove(cell *root) {
    tdelete(root, &exposed, compare_storage);
}

cell *exposed_find(void *address) {
    cell **found = tfind(&(cell){.data = address}, &exposed, compare_storage);
    /* A subclass's finaliser may run other code while the instance is on its way out. */
    return found && Py_REFCNT(*found) > 0 ? *found : NULL;
}
