#include "cpu/device/device.h"

#include "base/thread.h"
#include "cpu/process/state.h"

enum { DEVICE_COUNT = 1 };

static device devices[DEVICE_COUNT];

void devices_create(void) {
    for (CUdevice ordinal = 0; ordinal < device_count(); ordinal++) {
        device *created = device_at(ordinal);
        created->ordinal = ordinal;
        created->cores = thread_usable_cores();
        created->total_memory = process_memory_for_devices() / device_count();
        pthread_mutex_init(&created->primary.lock, NULL);
    }
}

int device_count(void) {
    return DEVICE_COUNT;
}

device *device_at(CUdevice ordinal) {
    return &devices[ordinal];
}

static bool exists(CUdevice ordinal) {
    return ordinal >= 0 && ordinal < device_count();
}

CUresult device_check(CUdevice ordinal) {
    CU_TRY(process_check_initialised());
    /* Programs compare this error's whole text, so it has no detail. */
    return exists(ordinal) ? CUDA_SUCCESS : CU_FAIL(CUDA_ERROR_INVALID_DEVICE, "%s", "");
}

CUresult device_find(CUdevice ordinal, device **found) {
    CU_TRY(device_check(ordinal));
    *found = device_at(ordinal);
    return CUDA_SUCCESS;
}

static bool is_location(const CUmemLocation *location) {
    switch (location->type) {
    case CU_MEM_LOCATION_TYPE_DEVICE:
        return exists(location->id);
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
        return location->id == 0;
    case CU_MEM_LOCATION_TYPE_HOST:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT:
        return true;
    default:
        return false;
    }
}

CUresult device_check_location(const CUmemLocation *location, CUmemLocationType *place) {
    CU_REQUIRE(location);
    if (!is_location(location))
        return CU_INVALID("there is no location of type %d and number %d", (int)location->type, location->id);
    bool is_nearest = location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
    *place = is_nearest ? CU_MEM_LOCATION_TYPE_HOST_NUMA : location->type;
    return CUDA_SUCCESS;
}
