#include "core/keepsakes.h"

#include <pthread.h>
#include <stdlib.h>

struct keepsakes {
    refcount references;
    atomic_bool has_callbacks;
    size_t count, reserved, capacity;
    keepsake *items;
};

/* Over every list's items, and every stream's `capture`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cupric_status keepsakes_create(keepsakes **made) {
    if (!(*made = calloc(1, sizeof **made)))
        return FAIL_NO_MEMORY();
    (*made)->references = 1;
    return CUPRIC_OK;
}

keepsakes *keepsakes_retain(keepsakes *list) {
    refcount_retain(&list->references);
    return list;
}

void keepsakes_release(void *pointer) {
    keepsakes *list = pointer;
    if (!list || !refcount_release(&list->references))
        return;
    for (size_t i = 0; i < list->count; i++)
        list->items[i].release(list->items[i].object);
    free(list->items);
    free(list);
}

static bool make_room(keepsakes *list) {
    if (list->count + list->reserved < list->capacity)
        return true;
    size_t capacity = max_size(8, 2 * list->capacity);
    keepsake *items = realloc(list->items, capacity * sizeof *items);
    if (items) {
        list->items = items;
        list->capacity = capacity;
    }
    return items;
}

cupric_status keepsakes_reserve(keepsakes *list) {
    pthread_mutex_lock(&lock);
    bool has_room = make_room(list);
    list->reserved += has_room;
    pthread_mutex_unlock(&lock);
    return has_room ? CUPRIC_OK : FAIL_NO_MEMORY();
}

void keepsakes_add(keepsakes *list, keepsake item) {
    pthread_mutex_lock(&lock);
    list->reserved--;
    if (item.release)
        list->items[list->count++] = item;
    pthread_mutex_unlock(&lock);
}

void keepsakes_note_callback(keepsakes *list) {
    list->has_callbacks = true;
}

bool keepsakes_have_callbacks(const keepsakes *list) {
    return list->has_callbacks;
}

void keepsakes_attach(cupric_stream *stream, keepsakes *list) {
    stream->capture = list;
}

void keepsakes_detach(cupric_stream *stream, keepsakes *list) {
    /* In a forked child the lock may be held for ever, and there is no other thread to keep out. */
    bool locks = driver_is_ready;
    if (locks)
        pthread_mutex_lock(&lock);
    atomic_compare_exchange_strong(&stream->capture, &list, NULL);
    if (locks)
        pthread_mutex_unlock(&lock);
}

bool keepsakes_adopt(cupric_stream *stream, keepsake item) {
    if (!driver_is_ready)
        return false;
    pthread_mutex_lock(&lock);
    keepsakes *list = stream->capture;
    bool is_adopted = list && make_room(list);
    if (is_adopted)
        list->items[list->count++] = item;
    pthread_mutex_unlock(&lock);
    return is_adopted;
}
