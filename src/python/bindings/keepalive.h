/* Keeps alive whatever converted values point into: buffers, strings and scratch memory. */
#ifndef CUPRIC_PYTHON_BINDINGS_KEEPALIVE_H
#define CUPRIC_PYTHON_BINDINGS_KEEPALIVE_H

#include "python/bindings/bindings.h"

typedef struct {
    module_state *state;
    bool outlives_call; /* everything goes into `objects`, for a struct or a handle to take over */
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

/* Steals the reference, which may be null after a failure. */
int keepalive_steal(keepalive *keep, PyObject *object);

/* For the length of a call, keeps what the struct's pointer members point into, even if they are assigned
 * again. */
int keepalive_add_retained(keepalive *keep, cdata *record);

/* Zeroed. `alignment` is a power of two. */
void *keepalive_allocate(keepalive *keep, size_t size, size_t alignment);

void *keepalive_allocate_array(keepalive *keep, size_t count, const api_type *type);

/* The object's buffer, of any layout. Lent. */
const Py_buffer *keepalive_get_buffer(keepalive *keep, PyObject *object);

#endif
