/* Stream capture: the captures that are in progress in the process, and the calls that they forbid. */
#ifndef CUPRIC_CPU_GRAPH_CAPTURE_H
#define CUPRIC_CPU_GRAPH_CAPTURE_H

#include "cpu/graph/graph.h"

typedef struct capture capture;

/* A point in a capture: the nodes on which the next node would depend. A capturing stream has one, and so
 * does an event that was recorded in such a stream. It starts as zeros. */
typedef struct {
    capture *into; /* a reference, or null */
    LIST_OF(CUgraphNode) nodes;
    LIST_OF(CUgraphEdgeData) data;
    /* Only for a stream. */
    chain_link member;
    context *blocks_legacy_of; /* its context, if it is a blocking stream */
} capture_point;

/* Needs no lock. */
void capture_point_clear(capture_point *point);

/* These take a stream's point. `ctx` and `order` are the stream's. */

/* A null `target` asks for a new graph. The caller has checked that neither is in a capture. */
CUresult capture_begin(capture_point *point, context *ctx, task_order order, graph *target,
                       CUstreamCaptureMode mode);

/* `graph_handle` may be null. The capture ends even after a failure, unless it began on another stream. */
CUresult capture_end(capture_point *point, CUgraph *graph_handle);

CUresult capture_add(capture_point *point, action *work);

/* Waits for an event's point, and so enters the event's capture if the stream is not in it yet. */
CUresult capture_join(capture_point *point, const capture_point *recorded, context *ctx, task_order order);

/* Adds to the point's nodes, or with `replaces`, sets them. `data` may be null. */
CUresult capture_update_dependencies(capture_point *point, const CUgraphNode *nodes,
                                     const CUgraphEdgeData *data, size_t count, bool replaces);

/* For a stream that is destroyed. If the capture began on it, the capture ends. */
void capture_leave(capture_point *point);

/* Copies the stream's point to an event's, which is clear. */
CUresult capture_record_event(capture_point *recorded, const capture_point *point);

/* `self` may be null. The last two are for a capture that is active. */
CUstreamCaptureStatus capture_status(const capture *self);
uint64_t capture_id(const capture *self);
CUgraph capture_graph(const capture *self);

/* Each of these invalidates the capture, and gives the error for what was tried. */
CUresult capture_refuse(capture *self, const char *why);
CUresult capture_refuse_outside_work(capture *self);
CUresult capture_refuse_event(capture *self);

/* Each of these fails if some capture forbids the call, and invalidates that capture. An unsafe call is one
 * that could synchronise, such as cuMemAlloc. The first takes the work lock itself. */
CUresult capture_check_unsafe_call(void);
CUresult capture_check_unsafe_call_locked(void);
CUresult capture_check_legacy_use(const context *ctx);
CUresult capture_check_context_wait(const context *ctx);

/* Fails as capture_check_legacy_use does, but invalidates nothing. */
CUresult capture_check_legacy_query(const context *ctx);

#endif
