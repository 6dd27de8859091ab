/* Keeps alive what converted values point into, until it is released: buffers, strings and scratch memory. */
#ifndef CUPRIC_PYTHON_BINDINGS_KEEPALIVE_H
#define CUPRIC_PYTHON_BINDINGS_KEEPALIVE_H

#include "python/bindings/bindings.h"

typedef struct {
    module_state *state;
    bool outlives_call; /* then `views` and `arena` go unused, so that an instance can retain `objects` */
    PyObject *objects;  /* a list, or null */
    size_t view_count, arena_used;
    Py_buffer views[4];
    _Alignas(16) char arena[512];
} keepalive;

static inline void keepalive_init(keepalive *keep, module_state *state, bool outlives_call) {
    keep->state = state;
    keep->outlives_call = outlives_call;
    keep->objects = NULL;
    keep->view_count = keep->arena_used = 0;
}

void keepalive_release(keepalive *keep);

int keepalive_add(keepalive *keep, PyObject *object);

/* As keepalive_add, but steals the reference, which may be null after a failure. */
int keepalive_steal(keepalive *keep, PyObject *object);

/* Keeps what the struct's pointer members point into now, in case they are assigned again during the call. */
int keepalive_add_retained(keepalive *keep, cdata *record);

/* Zeroed. `alignment` is a power of two. */
void *keepalive_allocate(keepalive *keep, size_t size, size_t alignment);

void *keepalive_allocate_array(keepalive *keep, size_t count, const api_type *type);

/* The object's buffer, of any layout. Borrowed. */
const Py_buffer *keepalive_get_buffer(keepalive *keep, PyObject *object);

#endif
