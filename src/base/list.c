#include "base/list.h"

#include <stdlib.h>
#include <string.h>

cupric_status list_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity)
        return CUPRIC_OK;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    size_t grown = max_size(needed, 2 * *capacity);
    items = realloc(items, grown * item_size);
    if (!items)
        return FAIL_NO_MEMORY();
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return CUPRIC_OK;
}

void list_free(void *list) {
    void *items;
    memcpy(&items, list, sizeof items);
    free(items);
}
