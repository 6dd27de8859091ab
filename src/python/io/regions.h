/* Memory of any kind, held for a transfer. */
#ifndef CUPRIC_PYTHON_IO_REGIONS_H
#define CUPRIC_PYTHON_IO_REGIONS_H

#include "python/core/tensor.h"

typedef struct {
    char *address;
    size_t size;
    core_object *buffer;
    tensor *array;
    Py_buffer view;
} region;

typedef struct {
    module_state *state;
    bool are_written;
    bool may_map_files;    /* one may be a mapping of a file */
    cupric_stream *stream; /* which is made to wait for them; may be null */
    bool must_wait[64];    /* for each device; only without a stream */
    region *items;
    size_t count;
} regions;

/* Keeps each of a tuple's objects where it is. The tuple must outlive `all`. */
int regions_hold(regions *all, PyObject *objects);

/* Blocks until the work that may be using them is done. Call it detached. */
cupric_status regions_wait(const regions *all);

/* Also after a failure. */
void regions_release(regions *all);

#endif
