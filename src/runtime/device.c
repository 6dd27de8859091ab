/* The runtime's device, and the context that it keeps for it. */
#include "runtime/runtime.h"

#include "cpu/device/context.h"
#include "cpu/device/device.h"

#include <string.h>

/* The runtime holds one retain. A reset leaves that counted, so then this only revives the context. */
static CUresult retain_primary(CUcontext *primary) {
    static atomic_bool is_retained;
    CU_TRY(cpu_cuDevicePrimaryCtxRetain(primary, 0));
    return atomic_exchange(&is_retained, true) ? cpu_cuDevicePrimaryCtxRelease(0) : CUDA_SUCCESS;
}

static CUresult use_device(int device) {
    CUcontext primary;
    CU_TRY(device_check(device));
    CU_TRY(retain_primary(&primary));
    return cpu_cuCtxSetCurrent(primary);
}

CUresult runtime_start(void) {
    CUcontext current, primary;
    CU_TRY(cpu_cuInit(0));
    CU_TRY(cpu_cuCtxGetCurrent(&current));
    if (!current)
        return use_device(0);
    if (current != context_primary_handle())
        return CUDA_SUCCESS;
    return cpu_cuCtxGetDevice(&(CUdevice){0}) == CUDA_SUCCESS ? CUDA_SUCCESS : retain_primary(&primary);
}

static CUresult init_device(int device, unsigned device_flags, unsigned flags) {
    CU_TRY(device_check(device));
    if (flags > cudaInitDeviceFlagsAreValid)
        return CU_INVALID("unknown flags 0x%x", flags);
    if (flags)
        CU_TRY(cpu_cuDevicePrimaryCtxSetFlags(device, device_flags));
    return retain_primary(&(CUcontext){0});
}

static CUresult get_flags(unsigned *flags) {
    if (cpu_cuCtxGetFlags(flags) != CUDA_SUCCESS)
        CU_TRY(cpu_cuDevicePrimaryCtxGetState(0, flags, &(int){0}));
    *flags |= cudaDeviceMapHost; /* which is always on */
    return CUDA_SUCCESS;
}

/* X(member, attribute). The members that are left out describe what the device lacks, and are 0. */
#define PROPERTIES(X)                                                             \
    X(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK)                             \
    X(regsPerBlock, MAX_REGISTERS_PER_BLOCK)                                      \
    X(warpSize, WARP_SIZE)                                                        \
    X(memPitch, MAX_PITCH)                                                        \
    X(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK)                                  \
    X(maxThreadsDim[0], MAX_BLOCK_DIM_X)                                          \
    X(maxThreadsDim[1], MAX_BLOCK_DIM_Y)                                          \
    X(maxThreadsDim[2], MAX_BLOCK_DIM_Z)                                          \
    X(maxGridSize[0], MAX_GRID_DIM_X)                                             \
    X(maxGridSize[1], MAX_GRID_DIM_Y)                                             \
    X(maxGridSize[2], MAX_GRID_DIM_Z)                                             \
    X(totalConstMem, TOTAL_CONSTANT_MEMORY)                                       \
    X(major, COMPUTE_CAPABILITY_MAJOR)                                            \
    X(minor, COMPUTE_CAPABILITY_MINOR)                                            \
    X(textureAlignment, TEXTURE_ALIGNMENT)                                        \
    X(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT)                             \
    X(multiProcessorCount, MULTIPROCESSOR_COUNT)                                  \
    X(canMapHostMemory, CAN_MAP_HOST_MEMORY)                                      \
    X(maxTexture1D, MAXIMUM_TEXTURE1D_WIDTH)                                      \
    X(maxTexture2D[0], MAXIMUM_TEXTURE2D_WIDTH)                                   \
    X(maxTexture2D[1], MAXIMUM_TEXTURE2D_HEIGHT)                                  \
    X(maxTexture3D[0], MAXIMUM_TEXTURE3D_WIDTH)                                   \
    X(maxTexture3D[1], MAXIMUM_TEXTURE3D_HEIGHT)                                  \
    X(maxTexture3D[2], MAXIMUM_TEXTURE3D_DEPTH)                                   \
    X(concurrentKernels, CONCURRENT_KERNELS)                                      \
    X(asyncEngineCount, ASYNC_ENGINE_COUNT)                                       \
    X(unifiedAddressing, UNIFIED_ADDRESSING)                                      \
    X(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR)                \
    X(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED)                     \
    X(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)           \
    X(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR)                    \
    X(managedMemory, MANAGED_MEMORY)                                              \
    X(hostNativeAtomicSupported, HOST_NATIVE_ATOMIC_SUPPORTED)                    \
    X(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS)                         \
    X(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) \
    X(cooperativeLaunch, COOPERATIVE_LAUNCH)                                      \
    X(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)                  \
    X(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR)                  \
    X(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK)                \
    X(hostRegisterSupported, HOST_REGISTER_SUPPORTED)                             \
    X(hostRegisterReadOnlySupported, READ_ONLY_HOST_REGISTER_SUPPORTED)           \
    X(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED)                               \
    X(clusterLaunch, CLUSTER_LAUNCH)                                              \
    X(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH)                                    \
    X(l2CacheSize, L2_CACHE_SIZE)                                                 \
    X(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED)                          \
    X(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED)                            \
    X(surfaceAlignment, SURFACE_ALIGNMENT)                                        \
    X(deviceNumaId, NUMA_ID)

static CUresult get_properties(cudaDeviceProp *properties, int device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(properties);
    memset(properties, 0, sizeof *properties);
#define X(member, attribute) properties->member = device_attribute(CU_DEVICE_ATTRIBUTE_##attribute);
    PROPERTIES(X)
#undef X
    properties->totalGlobalMem = device_total_memory();
    CU_TRY(cpu_cuDeviceGetUuid(&properties->uuid, device));
    return cpu_cuDeviceGetName(properties->name, sizeof properties->name, device);
}

DEFINE_CALL(CUDA_SUCCESS, cudaDriverGetVersion, (int *version), cpu_cuDriverGetVersion(version))
DEFINE_CALL(CUDA_SUCCESS, cudaRuntimeGetVersion, (int *version), cpu_cuDriverGetVersion(version))
DEVICE_CALL(cudaGetDeviceCount, (int *count), cpu_cuDeviceGetCount(count))
DEVICE_CALL(cudaGetDevice, (int *device), cpu_cuDeviceGet(device, 0))
DEVICE_CALL(cudaSetDevice, (int device), use_device(device))
DEVICE_CALL(cudaInitDevice, (int device, unsigned device_flags, unsigned flags),
            init_device(device, device_flags, flags))
DEVICE_CALL(cudaGetDeviceFlags, (unsigned *flags), get_flags(flags))
DEVICE_CALL(cudaSetDeviceFlags, (unsigned flags),
            cpu_cuDevicePrimaryCtxSetFlags(0, flags & ~(unsigned)cudaDeviceMapHost))
DEVICE_CALL(cudaGetDeviceProperties, (cudaDeviceProp * properties, int device),
            get_properties(properties, device))
DEVICE_CALL(cudaDeviceGetAttribute, (int *value, cudaDeviceAttr attribute, int device),
            cpu_cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device))
DEVICE_CALL(cudaDeviceGetPCIBusId, (char *text, int capacity, int device),
            cpu_cuDeviceGetPCIBusId(text, capacity, device))
DEVICE_CALL(cudaDeviceGetByPCIBusId, (int *device, const char *text), cpu_cuDeviceGetByPCIBusId(device, text))
DEVICE_CALL(cudaDeviceCanAccessPeer, (int *can, int device, int peer),
            cpu_cuDeviceCanAccessPeer(can, device, peer))
DEVICE_CALL(cudaDeviceReset, (void), cpu_cuDevicePrimaryCtxReset(0))
CONTEXT_CALL(cudaDeviceSynchronize, (void), cpu_cuCtxSynchronize())
CONTEXT_CALL(cudaDeviceGetLimit, (size_t * value, cudaLimit limit), cpu_cuCtxGetLimit(value, (CUlimit)limit))
CONTEXT_CALL(cudaDeviceSetLimit, (cudaLimit limit, size_t value), cpu_cuCtxSetLimit((CUlimit)limit, value))
CONTEXT_CALL(cudaDeviceGetCacheConfig, (cudaFuncCache * config),
             cpu_cuCtxGetCacheConfig((CUfunc_cache *)config))
CONTEXT_CALL(cudaDeviceSetCacheConfig, (cudaFuncCache config), cpu_cuCtxSetCacheConfig((CUfunc_cache)config))
CONTEXT_CALL(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
             cpu_cuCtxGetStreamPriorityRange(least, greatest))
CONTEXT_CALL(cudaProfilerStart, (void), cpu_cuProfilerStart())
CONTEXT_CALL(cudaProfilerStop, (void), cpu_cuProfilerStop())
