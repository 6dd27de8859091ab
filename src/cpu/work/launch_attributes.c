#include "cpu/work/launch_attributes.h"

#include "base/util.h"
#include "cpu/device/limits.h"

#include <string.h>

/* The size is 0 for an attribute that is not kept. */
typedef struct {
    size_t offset, size;
} member;

static member member_for(CUlaunchAttributeID id) {
#define KEPT(name, field)                       \
    [CU_LAUNCH_ATTRIBUTE_##name] = {            \
        offsetof(launch_attributes, field),     \
        sizeof(((launch_attributes *)0)->field) \
    }
    static const member members[] = {KEPT(CLUSTER_DIMENSION, cluster),
                                     KEPT(COOPERATIVE, cooperative),
                                     KEPT(PRIORITY, priority),
                                     KEPT(ACCESS_POLICY_WINDOW, window),
                                     KEPT(CLUSTER_SCHEDULING_POLICY_PREFERENCE, scheduling),
                                     KEPT(MEM_SYNC_DOMAIN_MAP, domain_map),
                                     KEPT(MEM_SYNC_DOMAIN, domain),
                                     KEPT(PREFERRED_SHARED_MEMORY_CARVEOUT, carveout)};
#undef KEPT
    return (size_t)id < COUNT_OF(members) ? members[id] : (member){0};
}

launch_attributes launch_attributes_default(int priority) {
    return (launch_attributes){
        .priority = priority, .scheduling = CU_CLUSTER_SCHEDULING_POLICY_SPREAD, .domain_map = {.remote = 1}};
}

CUresult launch_attributes_set(launch_attributes *self, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value) {
    switch (id) {
    /* These only permit an optimisation, so ignoring them is correct. */
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        return CU_UNSUPPORTED("the CPU device does not support launch attribute %d", (int)id);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
        if ((unsigned)value->memSyncDomain > CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE)
            return CU_INVALID("%d is not a domain of memory synchronisation", (int)value->memSyncDomain);
        break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        if ((int)value->sharedMemCarveout > CU_SHAREDMEM_CARVEOUT_MAX_SHARED)
            return CU_INVALID("the carveout is %u, and is a percentage", value->sharedMemCarveout);
        break;
    default:
        break;
    }
    member kept = member_for(id);
    if (!kept.size)
        return CU_INVALID("%d is not an attribute of a launch", (int)id);
    memcpy((char *)self + kept.offset, value, kept.size);
    self->priority = clamp_priority(self->priority);
    return CUDA_SUCCESS;
}

CUresult launch_attributes_get(const launch_attributes *self, CUlaunchAttributeID id,
                               CUlaunchAttributeValue *value) {
    member kept = member_for(id);
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        memset(&value->deviceUpdatableKernelNode, 0, sizeof value->deviceUpdatableKernelNode);
    else if (!kept.size)
        return CU_INVALID("%d is not an attribute of a kernel node", (int)id);
    memcpy(value, (const char *)self + kept.offset, kept.size);
    return CUDA_SUCCESS;
}
