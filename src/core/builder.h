/* What a graph needs of its builder. */
#ifndef CUPRIC_CORE_BUILDER_H
#define CUPRIC_CORE_BUILDER_H

#include "core/retained.h"

typedef struct {
    CUgraph graph;
    CUcontext context;
    retained_list *retained;
} capture;

/* Gives a finished capture, and holds the builder's lock until builder_unlock. */
cupric_status builder_lock_finished(cupric_builder *builder, const capture **finished);
void builder_unlock(cupric_builder *builder);

#endif
