/* Choosing the device, asking about it, and its settings. */
#include "runtime/entry.h"

#include <string.h>

static cudaError_t check_device(int device) {
    return driver_cuDeviceGet(&(CUdevice){0}, device);
}

static cudaError_t check_usable_device(int device) {
    RT_TRY(check_device(device));
    if (device != RUNTIME_DEVICE)
        return RT_FAIL(cudaErrorNotSupported, "the runtime can use only device %d, not %d", RUNTIME_DEVICE,
                       device);
    return cudaSuccess;
}

static cudaError_t set_device(int device) {
    RT_TRY(check_usable_device(device));
    return runtime_use_primary();
}

static cudaError_t init_device(int device, unsigned device_flags, unsigned flags) {
    RT_TRY(check_usable_device(device));
    if (flags > cudaInitDeviceFlagsAreValid)
        return RT_INVALID("unknown flags 0x%x", flags);
    if (flags)
        RT_TRY(driver_cuDevicePrimaryCtxSetFlags(device, device_flags));
    return runtime_retain_primary(&(CUcontext){0});
}

static cudaError_t get_flags(unsigned *flags) {
    if (driver_cuCtxGetFlags(flags) != cudaSuccess)
        RT_TRY(driver_cuDevicePrimaryCtxGetState(RUNTIME_DEVICE, flags, &(int){0}));
    *flags |= cudaDeviceMapHost; /* which is always on */
    return cudaSuccess;
}

/* X(member, attribute). The members that are left out are 0: they describe features that the CPU device
 * lacks. */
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

static cudaError_t get_properties(cudaDeviceProp *properties, int device) {
    RT_TRY(check_device(device));
    RT_REQUIRE(properties);
    memset(properties, 0, sizeof *properties);
    int value;
#define X(member, attribute)                                                              \
    RT_TRY(driver_cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_##attribute, device)); \
    properties->member = value;
    PROPERTIES(X)
#undef X
    RT_TRY(driver_cuDeviceTotalMem(&properties->totalGlobalMem, device));
    RT_TRY(driver_cuDeviceGetUuid(&properties->uuid, device));
    return driver_cuDeviceGetName(properties->name, sizeof properties->name, device);
}

DEFINE_CALL(cudaSuccess, cudaDriverGetVersion, (int *version), driver_cuDriverGetVersion(version))
DEFINE_CALL(cudaSuccess, cudaRuntimeGetVersion, (int *version), driver_cuDriverGetVersion(version))
DEVICE_CALL(cudaGetDeviceCount, (int *count), driver_cuDeviceGetCount(count))
DEVICE_CALL(cudaGetDevice, (int *device), driver_cuDeviceGet(device, RUNTIME_DEVICE))
DEVICE_CALL(cudaSetDevice, (int device), set_device(device))
DEVICE_CALL(cudaInitDevice, (int device, unsigned device_flags, unsigned flags),
            init_device(device, device_flags, flags))
DEVICE_CALL(cudaGetDeviceFlags, (unsigned *flags), get_flags(flags))
DEVICE_CALL(cudaSetDeviceFlags, (unsigned flags),
            driver_cuDevicePrimaryCtxSetFlags(RUNTIME_DEVICE, flags & ~(unsigned)cudaDeviceMapHost))
DEVICE_CALL(cudaGetDeviceProperties, (cudaDeviceProp * properties, int device),
            get_properties(properties, device))
DEVICE_CALL(cudaDeviceGetAttribute, (int *value, cudaDeviceAttr attribute, int device),
            driver_cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device))
DEVICE_CALL(cudaDeviceGetPCIBusId, (char *text, int capacity, int device),
            driver_cuDeviceGetPCIBusId(text, capacity, device))
DEVICE_CALL(cudaDeviceGetByPCIBusId, (int *device, const char *text),
            driver_cuDeviceGetByPCIBusId(device, text))
DEVICE_CALL(cudaDeviceCanAccessPeer, (int *can, int device, int peer),
            driver_cuDeviceCanAccessPeer(can, device, peer))
DEVICE_CALL(cudaDeviceReset, (void), driver_cuDevicePrimaryCtxReset(RUNTIME_DEVICE))
CONTEXT_CALL(cudaDeviceSynchronize, (void), driver_cuCtxSynchronize())
CONTEXT_CALL(cudaDeviceGetLimit, (size_t * value, cudaLimit limit),
             driver_cuCtxGetLimit(value, (CUlimit)limit))
CONTEXT_CALL(cudaDeviceSetLimit, (cudaLimit limit, size_t value), driver_cuCtxSetLimit((CUlimit)limit, value))
CONTEXT_CALL(cudaDeviceGetCacheConfig, (cudaFuncCache * config),
             driver_cuCtxGetCacheConfig((CUfunc_cache *)config))
CONTEXT_CALL(cudaDeviceSetCacheConfig, (cudaFuncCache config),
             driver_cuCtxSetCacheConfig((CUfunc_cache)config))
CONTEXT_CALL(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
             driver_cuCtxGetStreamPriorityRange(least, greatest))
CONTEXT_CALL(cudaProfilerStart, (void), driver_cuProfilerStart())
CONTEXT_CALL(cudaProfilerStop, (void), driver_cuProfilerStop())
