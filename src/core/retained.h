/* What a capture must keep alive for as long as a graph made from it can run. The driver's user objects would
 * not do, because their destructors may not call CUDA, and releasing a kernel does. */
#ifndef CUPRIC_CORE_RETAINED_H
#define CUPRIC_CORE_RETAINED_H

#include "core/objects.h"

/* Adding one to a list cannot fail. It may be embedded in its object, so that a release function, which
 * cannot report a failure, needs no allocation. */
typedef struct retained_object {
    void *object;
    void (*release)(void *object);
    bool is_allocated;
    struct retained_object *next;
} retained_object;

/* The caller adds it to a list, or frees it with free(). */
cupric_status retained_object_create(void *object, void (*release)(void *object), retained_object **made);

cupric_status retained_list_create(retained_list **made);
retained_list *retained_list_retain(retained_list *list);
/* Takes a `retained_list *` or null, so that one list can be kept by another. */
void retained_list_release(void *list);

void retained_list_add(retained_list *list, retained_object *item);

/* Whether the graph calls back into the program. */
void retained_list_note_callback(retained_list *list);
bool retained_list_has_callbacks(const retained_list *list);

/* Set and clear the stream's `capture`. The caller keeps the list alive in between. */
void retained_list_attach(cupric_stream *stream, retained_list *list);
void retained_list_detach(cupric_stream *stream, retained_list *list);

/* Hands the item to the stream's capture. False if there is none. */
bool retained_list_adopt(cupric_stream *stream, retained_object *item);

#endif
