/* An action is one checked piece of work, with all that it needs. It is constant, so streams and graphs share
 * it, and it may run any number of times. */
#ifndef CUPRIC_CPU_WORK_ACTION_H
#define CUPRIC_CPU_WORK_ACTION_H

#include "cpu/device/context.h"

typedef struct action {
    object base;
    CUgraphNodeParams node; /* how a graph describes it */
    /* Null if it only orders other work. CUDA_ERROR_NOT_READY asks to be run again; any other failure becomes
     * the context's fault. */
    CUresult (*run)(const struct action *self, context *where);
    bool runs_after_fault;
} action;

/* Each takes a description, and gives a reference even after a failure. */
CUresult kernel_action(const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made);
CUresult copy_action(const CUDA_MEMCPY3D *described, action **made);
CUresult fill_action(const CUDA_MEMSET_NODE_PARAMS_v2 *described, action **made);
CUresult host_action(CUhostFn function, void *data, action **made);

const char *kernel_action_name(const action *self);

/* One that only orders other work. */
CUresult marker_action(const CUgraphNodeParams *described, action **made);

/* `type` is that of a struct which starts with an action. */
CUresult action_create(const object_type *type, CUgraphNodeType kind, action **made);

#endif
