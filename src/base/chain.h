/* Doubly linked lists whose links lie inside their items. Zero-initialise both. */
#ifndef CUPRIC_BASE_CHAIN_H
#define CUPRIC_BASE_CHAIN_H

#include <stddef.h>

typedef struct chain_link {
    struct chain_link *next, *previous;
    struct chain *owner;
} chain_link;

typedef struct chain {
    chain_link *first, *last;
} chain;

/* Null for a null link. */
#define CHAIN_ITEM(link, type, member) ((type *)chain_item(link, offsetof(type, member)))

static inline void *chain_item(chain_link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}

static inline void chain_append(chain *self, chain_link *added) {
    *added = (chain_link){NULL, self->last, self};
    *(self->last ? &self->last->next : &self->first) = added;
    self->last = added;
}

static inline void chain_remove(chain_link *removed) {
    *(removed->previous ? &removed->previous->next : &removed->owner->first) = removed->next;
    *(removed->next ? &removed->next->previous : &removed->owner->last) = removed->previous;
    *removed = (chain_link){0};
}

#endif
