#include "cpu/device.h"

#include "base/thread.h"
#include "cpu/entry.h"
#include "cpu/ptx/ptx.h"
#include "cpu/region.h"

#include <stdio.h>
#include <unistd.h>

static atomic_bool initialised;
static unsigned cores;
static size_t total_memory;

static void measure_host(void) {
    cores = thread_usable_cores();
    /* The other half is for the program itself. */
    total_memory = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
    initialised = true;
}

CUresult cpu_cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags)
        return CU_INVALID("the flags must be 0, not %u", flags);
    pthread_once(&once, measure_host);
    return CUDA_SUCCESS;
}

CUresult device_check_initialised(void) {
    return initialised ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
}

CUresult device_check(CUdevice device) {
    CU_TRY(device_check_initialised());
    if (device != 0)
        return CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "there is no device %d: the CPU device is number 0",
                       device);
    return CUDA_SUCCESS;
}

unsigned device_cores(void) {
    return cores;
}

size_t device_total_memory(void) {
    return total_memory;
}

CUresult cpu_cuDeviceGet(CUdevice *device, int ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetCount(int *count) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(count);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetName(char *name, int capacity, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(name);
    if (capacity <= 0)
        return CU_INVALID("a buffer of %d bytes cannot hold a name", capacity);
    snprintf(name, capacity, "Cupric CPU device");
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(uuid);
    *uuid = (CUuuid){"Cupric CPU dev0"};
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(bytes);
    *bytes = total_memory;
    return CUDA_SUCCESS;
}

/* Any other attribute is 0: a feature that is absent, or a measure of hardware that is not there. */
#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = PTX_ARCHITECTURE / 10,
    ATTRIBUTE(COMPUTE_CAPABILITY_MINOR) = PTX_ARCHITECTURE % 10,
    ATTRIBUTE(WARP_SIZE) = PTX_WARP_SIZE,
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = PTX_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = PTX_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = PTX_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = MAX_BLOCK_Z,
    ATTRIBUTE(MAX_GRID_DIM_X) = MAX_GRID_X,
    ATTRIBUTE(MAX_GRID_DIM_Y) = MAX_GRID_YZ,
    ATTRIBUTE(MAX_GRID_DIM_Z) = MAX_GRID_YZ,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = PTX_MAX_SHARED_BYTES,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = MAX_SHARED_OPT_IN,
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK) = RESERVED_SHARED_BYTES,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = MULTIPROCESSOR_SHARED_BYTES,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_THREADS,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_BLOCKS,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = MULTIPROCESSOR_REGISTERS,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = MULTIPROCESSOR_REGISTERS,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(CLUSTER_LAUNCH) = 1,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 65536,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = REGION_ALIGNMENT,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1, /* what programs ask before they call cuMemAllocAsync */
    ATTRIBUTE(NUMA_ID) = -1,
    ATTRIBUTE(HOST_NUMA_ID) = -1,
};

CUresult cpu_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(value);
    if (attribute == 0 || (size_t)attribute >= COUNT_OF(attributes))
        return CU_INVALID("%d is not a device attribute", (int)attribute);
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? (int)cores : attributes[attribute];
    return CUDA_SUCCESS;
}
