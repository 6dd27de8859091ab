/* The attributes of a launch, which a graph's kernel node keeps apart from its parameters. */
#ifndef CUPRIC_CPU_WORK_LAUNCH_ATTRIBUTES_H
#define CUPRIC_CPU_WORK_LAUNCH_ATTRIBUTES_H

#include "cpu/result.h"

typedef struct {
    uint32_t cluster[3]; /* zeros if there is none */
    int cooperative;
    /* Hints, which are stored and change nothing. */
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

/* For a kernel node. */
CUresult launch_attributes_get(const launch_attributes *self, CUlaunchAttributeID id,
                               CUlaunchAttributeValue *value);

#endif
