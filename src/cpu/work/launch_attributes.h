/* The attributes of a launch, which a graph's kernel node keeps apart from its parameters. */
#ifndef CUPRIC_CPU_WORK_LAUNCH_ATTRIBUTES_H
#define CUPRIC_CPU_WORK_LAUNCH_ATTRIBUTES_H

#include "cpu/work/action.h"

typedef struct {
    uint32_t cluster[3]; /* zeros if there is none */
    int cooperative;
    /* Hints, which are only kept. */
    int priority;
    CUaccessPolicyWindow window;
    CUclusterSchedulingPolicy scheduling;
    CUlaunchMemSyncDomainMap domain_map;
    CUlaunchMemSyncDomain domain;
    unsigned carveout;
} launch_attributes;

launch_attributes launch_attributes_default(int priority);

CUresult launch_attributes_set(launch_attributes *self, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value);

/* The rest are in launch.c. Each that makes an action gives a reference even after a failure. */

const launch_attributes *kernel_action_attributes(const action *self);

/* The same parameters with other attributes. */
CUresult kernel_action_with(const action *self, const launch_attributes *attributes, action **made);

/* Other parameters with the same attributes. */
CUresult kernel_action_update(const action *old, const CUDA_KERNEL_NODE_PARAMS_v3 *described, action **made);

#endif
