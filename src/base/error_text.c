#include "base/error_text.h"

#include "base/error.h"
#include "base/util.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Each thread writes its copies into a ring of buffers. A ring is never freed: when its thread ends, it waits
 * for another thread to take it. */
typedef struct ring {
    char texts[16][768];
    unsigned next;
    atomic_bool is_taken;
    struct ring *older;
} ring;

static pthread_key_t ring_key;
static bool has_ring_key;

static void return_ring(void *own) {
    ((ring *)own)->is_taken = false;
}

static void create_ring_key(void) {
    has_ring_key = pthread_key_create(&ring_key, return_ring) == 0;
}

static ring *take_ring(void) {
    static _Atomic(ring *) newest;
    for (ring *each = newest; each; each = each->older)
        if (!atomic_exchange(&each->is_taken, true))
            return each;
    ring *added = calloc(1, sizeof *added);
    if (added) {
        added->is_taken = true;
        while (!atomic_compare_exchange_weak(&newest, &added->older, added))
            continue;
    }
    return added;
}

/* Null when out of memory. */
static ring *own_ring(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_ring_key);
    if (!has_ring_key)
        return NULL;
    ring *own = pthread_getspecific(ring_key);
    if (own)
        return own;
    own = take_ring();
    if (own && pthread_setspecific(ring_key, own) != 0) {
        return_ring(own);
        return NULL;
    }
    return own;
}

const char *error_text_for_code(int code, const char *prefix) {
    bool has_message = code && cupric_error_code() == code && *cupric_error_message();
    ring *own = has_message ? own_ring() : NULL;
    if (!own)
        return NULL;
    char *text = own->texts[own->next++ % COUNT_OF(own->texts)];
    snprintf(text, sizeof *own->texts, "%s%s", prefix, cupric_error_message());
    return text;
}
