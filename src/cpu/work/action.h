/* An action is one piece of work that has been checked, with all that it needs to run. It is constant, so
 * streams and graphs share it, and it may run any number of times. Each function that makes one gives a
 * reference even after a failure. */
#ifndef CUPRIC_CPU_WORK_ACTION_H
#define CUPRIC_CPU_WORK_ACTION_H

#include "cpu/device/context.h"

typedef struct action {
    object base;
    CUgraphNodeParams node; /* how a graph describes it */
    /* Null if it only orders other work. CUDA_ERROR_NOT_READY asks to be run again; any other failure becomes
     * the context's fault. */
    CUresult (*run)(const struct action *self, context *ctx);
    bool runs_after_fault;
} action;

/* `type` is that of a struct which starts with an action. */
CUresult action_create(const object_type *type, CUgraphNodeType kind, action **made);

/* An action that runs nothing, and only orders other work. */
CUresult marker_action(const CUgraphNodeParams *described, action **made);

#endif
