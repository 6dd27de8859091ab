/* Keeps alive whatever converted values point into: buffers, strings and scratch memory. */
#ifndef CUPRIC_PYTHON_BINDINGS_HOLDER_H
#define CUPRIC_PYTHON_BINDINGS_HOLDER_H

#include "python/bindings/bindings.h"

typedef struct {
    module_state *state;
    bool is_lasting;   /* everything goes into `objects`, for a struct or a handle to take over */
    PyObject *objects; /* a list, or null */
    size_t view_count, arena_used;
    Py_buffer views[4];
    _Alignas(16) char arena[512];
} holder;

static inline void holder_start(holder *held, module_state *state, bool is_lasting) {
    held->state = state;
    held->is_lasting = is_lasting;
    held->objects = NULL;
    held->view_count = held->arena_used = 0;
}

void holder_finish(holder *held);

int holder_keep(holder *held, PyObject *object);

/* Steals the reference, which may be null after a failure. */
int holder_adopt(holder *held, PyObject *object);

/* For the length of a call, keeps what the struct's pointer members point into, even if they are assigned
 * again. */
int holder_keep_targets(holder *held, cell *record);

/* Zeroed. `alignment` is a power of two. */
void *holder_allocate(holder *held, size_t size, size_t alignment);

void *holder_allocate_array(holder *held, size_t count, const api_type *type);

/* The object's buffer, of any layout. Lent. */
const Py_buffer *holder_view(holder *held, PyObject *object);

#endif
