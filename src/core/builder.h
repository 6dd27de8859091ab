/* What a graph needs of its builder. */
#ifndef CUPRIC_CORE_BUILDER_H
#define CUPRIC_CORE_BUILDER_H

#include "core/keepsakes.h"

typedef struct {
    CUgraph graph;
    CUcontext context;
    keepsakes *kept;
} capture;

/* Lends a finished capture, and holds the builder's lock until builder_return. */
cupric_status builder_lend(cupric_builder *builder, const capture **finished);
void builder_return(cupric_builder *builder);

#endif
