/* What a capture must keep alive for as long as a graph made from it can run. The driver's user objects would
 * not do, because their destructors may not call CUDA, and releasing a kernel does. */
#ifndef CUPRIC_CORE_KEEPSAKES_H
#define CUPRIC_CORE_KEEPSAKES_H

#include "core/objects.h"

/* Keeping one cannot fail. It may be a part of its object, for a release that has nobody to tell of a
 * failure. */
typedef struct keepsake {
    void *object;
    void (*release)(void *object);
    bool is_allocated;
    struct keepsake *next;
} keepsake;

/* It is to be given to a list, or to free(). */
cupric_status keepsake_create(void *object, void (*release)(void *object), keepsake **made);

cupric_status keepsakes_create(keepsakes **made);
keepsakes *keepsakes_retain(keepsakes *list);
/* Takes a `keepsakes *` or null, so that one list can be kept by another. */
void keepsakes_release(void *list);

void keepsakes_add(keepsakes *list, keepsake *item);

/* Whether the graph calls back into the program. */
void keepsakes_note_callback(keepsakes *list);
bool keepsakes_have_callbacks(const keepsakes *list);

/* Set and clear the stream's `capture`. The caller keeps the list alive in between. */
void keepsakes_attach(cupric_stream *stream, keepsakes *list);
void keepsakes_detach(cupric_stream *stream, keepsakes *list);

/* Hands the item to the stream's capture. False if there is none. */
bool keepsakes_adopt(cupric_stream *stream, keepsake *item);

#endif
