/* Arrays that grow. Zero-initialise one, and free its `items`. */
#ifndef CUPRIC_BASE_LIST_H
#define CUPRIC_BASE_LIST_H

#include "base/error.h"
#include "base/util.h"

#define LIST_OF(type)            \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

/* Makes room for `more` items. */
#define LIST_RESERVE(list, more) \
    list_reserve(&(list).items, &(list).capacity, (list).count + (more), sizeof *(list).items)

/* Gives a cupric_status. `item` is evaluated once there is room. */
#define APPEND(list, item)                                                                                 \
    (LIST_RESERVE(list, 1) == CUPRIC_OK ? ((list).items[(list).count] = (item), (list).count++, CUPRIC_OK) \
                                        : CUPRIC_OUT_OF_MEMORY)

#define LIST_REMOVE(list, index)                              \
    memmove(&(list).items[index], &(list).items[(index) + 1], \
            (--(list).count - (index)) * sizeof *(list).items)

/* Marks a list whose items are freed when it goes out of scope. */
#define FREED __attribute__((cleanup(list_free)))
void list_free(void *list);

cupric_status list_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
