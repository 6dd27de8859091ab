/* Adapters from the functions of libcudart.so.12 to CUDA 13's. Only cudaDeviceProp needs converting: the
 * other structs have only grown at their ends, where CUDA 12 neither reads nor writes. */
#include "loader/vendor_fixes/adapters.h"

#include "base/util.h"

#include <string.h>

static _Atomic any_function old_get_properties, old_choose_device, old_copy_batch, old_copy_3d_batch,
    old_add_node, old_set_node, old_set_executable_node;

/* Device properties. CUDA 13 took out eight members and added seven. */

typedef struct {
    _Alignas(cudaDeviceProp) char bytes[1032];
} old_properties;

/* The members from `first` to `last` lie together in both releases. */
#define OFFSET(member) offsetof(cudaDeviceProp, member)
#define RUN(first, last, old_offset) \
    { OFFSET(first), OFFSET(last) + sizeof((cudaDeviceProp *)0)->last - OFFSET(first), old_offset }
static const struct {
    size_t offset, size, old_offset;
} runs[] = {
    RUN(name, maxGridSize, 0),
    RUN(totalConstMem, texturePitchAlignment, 352),
    RUN(multiProcessorCount, multiProcessorCount, 388),
    RUN(integrated, canMapHostMemory, 396),
    RUN(maxTexture1D, maxTexture1DMipmap, 408),
    RUN(maxTexture2D, unifiedAddressing, 420),
    RUN(memoryBusWidth, localL1CacheSupported, 612),
    RUN(sharedMemPerMultiprocessor, hostNativeAtomicSupported, 640),
    RUN(pageableMemoryAccess, cooperativeLaunch, 672),
    RUN(sharedMemPerBlockOptin, unifiedFunctionPointers, 696),
};

/* The driver is asked, because a refusal by the runtime would become the thread's last error. */
static int attribute_or(int otherwise, CUdevice_attribute attribute, int device) {
    int value;
    return driver_cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : otherwise;
}

static cudaError_t get_properties(cudaDeviceProp *properties, int device) {
    old_properties old = {0};
    cudaError_t error =
        ((cudaError_t(*)(old_properties *, int))old_get_properties)(properties ? &old : NULL, device);
    if (error != cudaSuccess || !properties)
        return error;
    *properties = (cudaDeviceProp){
        .deviceNumaConfig = attribute_or(0, CU_DEVICE_ATTRIBUTE_NUMA_CONFIG, device),
        .deviceNumaId = attribute_or(-1, CU_DEVICE_ATTRIBUTE_NUMA_ID, device),
        .mpsEnabled = attribute_or(0, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device),
        .hostNumaId = attribute_or(-1, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, device),
        .gpuPciDeviceID = (unsigned)attribute_or(0, CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID, device),
        .gpuPciSubsystemID = (unsigned)attribute_or(0, CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID, device),
        .hostNumaMultinodeIpcSupported =
            attribute_or(0, CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED, device),
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        memcpy((char *)properties + runs[i].offset, old.bytes + runs[i].old_offset, runs[i].size);
    return cudaSuccess;
}

static cudaError_t choose_device(int *device, const cudaDeviceProp *properties) {
    old_properties old = {0};
    for (size_t i = 0; properties && i < COUNT_OF(runs); i++)
        memcpy(old.bytes + runs[i].old_offset, (const char *)properties + runs[i].offset, runs[i].size);
    return ((cudaError_t(*)(int *, const old_properties *))old_choose_device)(device,
                                                                              properties ? &old : NULL);
}

/* CUDA 12's batches also give the index of a copy that failed. */

static cudaError_t copy_batch(void *const *targets, const void *const *sources, const size_t *sizes,
                              size_t count, cudaMemcpyAttributes *attributes, size_t *starts,
                              size_t attribute_count, cudaStream_t stream) {
    typedef cudaError_t (*old_form)(void **, void **, size_t *, size_t, cudaMemcpyAttributes *, size_t *,
                                    size_t, size_t *, cudaStream_t);
    size_t failed;
    return ((old_form)old_copy_batch)((void **)targets, (void **)sources, (size_t *)sizes, count, attributes,
                                      starts, attribute_count, &failed, stream);
}

static cudaError_t copy_3d_batch(size_t count, cudaMemcpy3DBatchOp *copies, unsigned long long flags,
                                 cudaStream_t stream) {
    typedef cudaError_t (*old_form)(size_t, cudaMemcpy3DBatchOp *, size_t *, unsigned long long,
                                    cudaStream_t);
    size_t failed;
    return ((old_form)old_copy_3d_batch)(count, copies, &failed, flags, stream);
}

/* Graph nodes. CUDA 12 might silently ignore their newer members, so a node that sets one is refused. */

static bool needs_cuda_13(const cudaGraphNodeParams *node) {
    if (!node)
        return false;
    switch (node->type) {
    case cudaGraphNodeTypeKernel:
        return node->kernel.ctx || node->kernel.functionType;
    case cudaGraphNodeTypeMemcpy:
        return node->memcpy.ctx;
    case cudaGraphNodeTypeMemset:
        return node->memset.ctx;
    case cudaGraphNodeTypeHost:
        return node->host.syncMode;
    case cudaGraphNodeTypeConditional:
        return node->conditional.ctx;
    default:
        return false;
    }
}

static cudaError_t add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *before,
                            const cudaGraphEdgeData *edges, size_t count, cudaGraphNodeParams *parameters) {
    if (needs_cuda_13(parameters))
        return cudaErrorNotSupported;
    return ((PFN_cudaGraphAddNode)old_add_node)(node, graph, before, edges, count, parameters);
}

static cudaError_t set_node(cudaGraphNode_t node, cudaGraphNodeParams *parameters) {
    if (needs_cuda_13(parameters))
        return cudaErrorNotSupported;
    return ((PFN_cudaGraphNodeSetParams)old_set_node)(node, parameters);
}

static cudaError_t set_executable_node(cudaGraphExec_t graph, cudaGraphNode_t node,
                                       cudaGraphNodeParams *parameters) {
    if (needs_cuda_13(parameters))
        return cudaErrorNotSupported;
    return ((PFN_cudaGraphExecNodeSetParams)old_set_executable_node)(graph, node, parameters);
}

const adapter runtime_adapters[] = {
    ADAPTER(cudaChooseDevice, choose_device, &old_choose_device),
    ADAPTER(cudaGetDeviceProperties, get_properties, &old_get_properties),
    ADAPTER(cudaGraphAddNode, add_node, &old_add_node),
    ADAPTER(cudaGraphExecNodeSetParams, set_executable_node, &old_set_executable_node),
    ADAPTER(cudaGraphNodeSetParams, set_node, &old_set_node),
    ADAPTER(cudaMemcpy3DBatchAsync, copy_3d_batch, &old_copy_3d_batch),
    ADAPTER(cudaMemcpyBatchAsync, copy_batch, &old_copy_batch),
    {0},
};
