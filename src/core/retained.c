#include "core/retained.h"

#include <pthread.h>
#include <stdlib.h>

struct retained_list {
    refcount references;
    atomic_bool has_callbacks;
    retained_object *newest;
};

/* Over every list's items, and every stream's `capture`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cupric_status retained_object_create(void *object, void (*release)(void *object), retained_object **made) {
    if (!(*made = malloc(sizeof **made)))
        return FAIL_NO_MEMORY();
    **made = (retained_object){object, release, true, NULL};
    return CUPRIC_OK;
}

cupric_status retained_list_create(retained_list **made) {
    if (!(*made = calloc(1, sizeof **made)))
        return FAIL_NO_MEMORY();
    (*made)->references = 1;
    return CUPRIC_OK;
}

retained_list *retained_list_retain(retained_list *list) {
    refcount_retain(&list->references);
    return list;
}

void retained_list_release(void *pointer) {
    retained_list *list = pointer;
    if (!list || !refcount_release(&list->references))
        return;
    for (retained_object *item = list->newest; item;) {
        retained_object taken = *item;
        if (taken.is_allocated)
            free(item);
        taken.release(taken.object);
        item = taken.next;
    }
    free(list);
}

static void push(retained_list *list, retained_object *item) {
    item->next = list->newest;
    list->newest = item;
}

void retained_list_add(retained_list *list, retained_object *item) {
    pthread_mutex_lock(&lock);
    push(list, item);
    pthread_mutex_unlock(&lock);
}

void retained_list_note_callback(retained_list *list) {
    list->has_callbacks = true;
}

bool retained_list_has_callbacks(const retained_list *list) {
    return list->has_callbacks;
}

void retained_list_attach(cupric_stream *stream, retained_list *list) {
    stream->capture = list;
}

void retained_list_detach(cupric_stream *stream, retained_list *list) {
    /* In a forked child the lock may be held for ever, and there is no other thread to keep out. */
    bool locks = driver_is_ready;
    if (locks)
        pthread_mutex_lock(&lock);
    atomic_compare_exchange_strong(&stream->capture, &list, NULL);
    if (locks)
        pthread_mutex_unlock(&lock);
}

bool retained_list_adopt(cupric_stream *stream, retained_object *item) {
    if (!driver_is_ready)
        return false;
    pthread_mutex_lock(&lock);
    retained_list *list = stream->capture;
    if (list)
        push(list, item);
    pthread_mutex_unlock(&lock);
    return list;
}
