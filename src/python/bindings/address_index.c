/* An index of the structs whose addresses the program has been given. A struct that is made from such an
 * address finds its container here, so that both retain the same objects. */
#include "python/bindings/bindings.h"

#include <search.h>

/* A search tree, which holds no references. The GIL guards it. */
static void *tree;

static uintptr_t last_byte(const cdata *self) {
    return (uintptr_t)self->data + (self->count ? self->count * self->type->size - 1 : 0);
}

static int compare_storage(const void *first, const void *second) {
    if (last_byte(first) < (uintptr_t)((const cdata *)second)->data)
        return -1;
    return last_byte(second) < (uintptr_t)((const cdata *)first)->data;
}

int address_index_add(cdata *view) {
    cdata *root = cdata_root(view);
    if (root->is_indexed || root->is_from_address || root->type->kind != TYPE_RECORD)
        return 0;
    if (!tsearch(root, &tree, compare_storage)) {
        PyErr_NoMemory();
        return -1;
    }
    root->is_indexed = true;
    return 0;
}

void address_index_remove(cdata *root) {
    tdelete(root, &tree, compare_storage);
}

cdata *address_index_find(void *address) {
    cdata **found = tfind(&(cdata){.data = address}, &tree, compare_storage);
    /* An instance that is being destroyed is still here while a subclass's finaliser runs other code. */
    return found && Py_REFCNT(*found) > 0 ? *found : NULL;
}
