#include "cpu/device/device.h"

#include "base/cgroup.h"
#include "base/thread.h"
#include "cpu/api/entry.h"
#include "cpu/memory/address_space.h"
#include "cpu/process/exiting.h"
#include "cpu/process/python_host.h"
#include "cpu/work/task.h"
#include "ptx/ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static atomic_bool initialised, forked;
static _Thread_local bool in_callback;
static unsigned cores;
static size_t total_memory;
static bool mappings_are_limited;

static void note_fork(void) {
    forked = true;
    work_reset_lock();
}

static size_t mapped_pages(void) {
    char line[32];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    size_t pages = fgets(line, sizeof line, file) ? strtoul(line, NULL, 10) : 0;
    fclose(file);
    return pages;
}

static size_t pages_left_to_map(size_t page) {
    size_t pages = SIZE_MAX;
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        pages = limit.rlim_cur / page;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        pages = min_size(pages, limit.rlim_cur / page - min_size(mapped_pages(), limit.rlim_cur / page));
    return pages;
}

static void start(void) {
    pthread_atfork(NULL, NULL, note_fork);
    exiting_configure();
    python_host_configure();
    cores = thread_usable_cores();
    size_t page = sysconf(_SC_PAGESIZE), mappable = pages_left_to_map(page);
    size_t pages = min_size(sysconf(_SC_PHYS_PAGES), cgroup_memory_bytes("") / page);
    total_memory = min_size(pages, mappable) / 2 * page; /* the other half is for the program itself */
    mappings_are_limited = mappable != SIZE_MAX;
    initialised = true;
}

CUresult cpu_cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ALLOWED_IN_CALLBACKS;
    CU_REQUIRE_ZERO(flags);
    if (!initialised)
        CU_TRY(tasks_configure());
    pthread_once(&once, start);
    return device_check_initialised();
}

void device_enter_callback(bool entering) {
    in_callback = entering;
}

bool device_suspend_callback(void) {
    bool was_inside = in_callback;
    in_callback = false;
    return was_inside;
}

void device_restore_callback(const bool *was_inside) {
    in_callback = *was_inside;
}

CUresult device_check_initialised(void) {
    if (forked)
        return CU_FAIL(CUDA_ERROR_NOT_INITIALIZED, "a forked child cannot use the CUDA that its parent "
                                                   "initialised; start it with exec, or Python's spawn");
    if (in_callback)
        return CU_FAIL(CUDA_ERROR_NOT_PERMITTED,
                       "a host function or a stream callback may not make this call");
    return initialised ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
}

CUresult device_check(CUdevice device) {
    CU_TRY(device_check_initialised());
    /* Programs compare this error's words whole, so it has no detail. */
    return device == 0 ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "%s", "");
}

CUresult device_check_location(const CUmemLocation *location, CUmemLocationType *place) {
    CU_REQUIRE(location);
    bool has_id =
        location->type == CU_MEM_LOCATION_TYPE_DEVICE || location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
    if (location->type == 0 || (unsigned)location->type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT ||
        (has_id && location->id))
        return CU_INVALID("there is no location of type %d and number %d", (int)location->type, location->id);
    bool is_nearest = location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
    *place = is_nearest ? CU_MEM_LOCATION_TYPE_HOST_NUMA : location->type;
    return CUDA_SUCCESS;
}

unsigned device_cores(void) {
    return cores;
}

size_t device_total_memory(void) {
    return total_memory;
}

bool device_mappings_are_limited(void) {
    return mappings_are_limited;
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

/* Any other attribute is 0: a feature that is absent, a limit of one, or the number of a bus or a node. */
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
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = PTX_MAX_CONSTANT_BYTES,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = REGION_ALIGNMENT,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(GPU_OVERLAP) = 1,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 2,
    ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS) = 1,
    ATTRIBUTE(CAN_USE_STREAM_WAIT_VALUE_NOR) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(HOST_MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(HOST_NUMA_MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = 32,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_WIDTH) = MAX_ARRAY_WIDTH,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_WIDTH) = MAX_ARRAY_WIDTH,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_HEIGHT) = MAX_ARRAY_HEIGHT,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_WIDTH) = MAX_ARRAY_3D_EXTENT,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_HEIGHT) = MAX_ARRAY_3D_EXTENT,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_DEPTH) = MAX_ARRAY_3D_EXTENT,
    ATTRIBUTE(NUMA_ID) = -1,
    ATTRIBUTE(CLOCK_RATE) = 1000000, /* kHz: a kernel's clocks count nanoseconds */
    /* Programs compute with these, so they are those of an ordinary computer, though not measured. */
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 1600000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 128,
    ATTRIBUTE(L2_CACHE_SIZE) = 4 * MIB,
    ATTRIBUTE(GLOBAL_L1_CACHE_SUPPORTED) = 1,
    ATTRIBUTE(LOCAL_L1_CACHE_SUPPORTED) = 1,
    ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
    ATTRIBUTE(SURFACE_ALIGNMENT) = REGION_ALIGNMENT,
    ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT) = 4,
};

int device_attribute(CUdevice_attribute attribute) {
    return attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? (int)cores : attributes[attribute];
}

CUresult cpu_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(value);
    if (attribute == 0 || (size_t)attribute >= COUNT_OF(attributes))
        return CU_INVALID("%d is not a device attribute", (int)attribute);
    *value = device_attribute(attribute);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    CU_TRY(cpu_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return cpu_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

/* What the PCI attributes, which are all 0, spell. No card has this address. */
static const char bus_id[] = "0000:00:00.0";

CUresult cpu_cuDeviceGetPCIBusId(char *text, int capacity, CUdevice device) {
    CU_TRY(device_check(device));
    CU_REQUIRE(text);
    if (capacity <= 0 || snprintf(text, capacity, "%s", bus_id) >= capacity)
        return CU_INVALID("a buffer of %d bytes cannot hold a bus address", capacity);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetByPCIBusId(CUdevice *device, const char *text) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(device);
    CU_REQUIRE(text);
    if (text[strspn(text, "0123456789abcdefABCDEF:.")] || !strchr(text, ':'))
        return CU_INVALID("\"%.40s\" is not a bus address", text);
    return cpu_cuDeviceGet(device, text[strspn(text, "0:.")] ? -1 : 0);
}

CUresult cpu_cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    CU_TRY(device_check(device));
    CU_TRY(device_check(peer));
    CU_REQUIRE(can);
    *can = 0; /* a device is not its own peer */
    return CUDA_SUCCESS;
}
