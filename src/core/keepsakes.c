#include "core/keepsakes.h"

#include <pthread.h>
#include <stdlib.h>

struct keepsakes {
    refcount references;
    atomic_bool has_callbacks;
    keepsake *newest;
};

/* Over every list's items, and every stream's `capture`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cupric_status keepsake_create(void *object, void (*release)(void *object), keepsake **made) {
    if (!(*made = malloc(sizeof **made)))
        return FAIL_NO_MEMORY();
    **made = (keepsake){object, release, true, NULL};
    return CUPRIC_OK;
}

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
    for (keepsake *item = list->newest; item;) {
        keepsake taken = *item;
        if (taken.is_allocated)
            free(item);
        taken.release(taken.object);
        item = taken.next;
    }
    free(list);
}

static void push(keepsakes *list, keepsake *item) {
    item->next = list->newest;
    list->newest = item;
}

void keepsakes_add(keepsakes *list, keepsake *item) {
    pthread_mutex_lock(&lock);
    push(list, item);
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

bool keepsakes_adopt(cupric_stream *stream, keepsake *item) {
    if (!driver_is_ready)
        return false;
    pthread_mutex_lock(&lock);
    keepsakes *list = stream->capture;
    if (list)
        push(list, item);
    pthread_mutex_unlock(&lock);
    return list;
}
