/* Kernel launches: checking one, and copying its arguments. */
#ifndef CUPRIC_CPU_WORK_KERNEL_ACTION_H
#define CUPRIC_CPU_WORK_KERNEL_ACTION_H

#include "cpu/work/action.h"
#include "cpu/work/launch_attributes.h"

/* For a stream of `ctx` with that priority. `handle` is a CUfunction or a CUkernel. */
CUresult kernel_launch_action(const CUlaunchConfig *config, context *ctx, int priority, void *handle,
                              void **arguments, void **extra, action **made);

/* For a new node of a graph. */
CUresult kernel_node_action(const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made);

/* The same parameters with other attributes. */
CUresult kernel_action_with(const action *self, const launch_attributes *attributes, action **made);

/* Other parameters with the same attributes. */
CUresult kernel_action_update(const action *old, const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made);

const launch_attributes *kernel_action_attributes(const action *self);
const char *kernel_action_name(const action *self);

#endif
