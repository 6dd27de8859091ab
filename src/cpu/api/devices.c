/* Listing the devices, and asking about them. */
#include "cpu/api/entry.h"
#include "cpu/device/attributes.h"
#include "cpu/device/device.h"
#include "cpu/process/state.h"

#include <stdio.h>
#include <string.h>

CUresult cpu_cuDeviceGet(CUdevice *device, int ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetCount(int *count) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(count);
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetName(char *name, int capacity, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(name);
    if (capacity <= 0)
        return CU_INVALID("a buffer of %d bytes cannot hold a name", capacity);
    snprintf(name, capacity, "Cupric CPU device");
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetUuid(CUuuid *uuid, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(uuid);
    *uuid = (CUuuid){"Cupric CPU dev0"};
    uuid->bytes[strlen(uuid->bytes) - 1] += ordinal;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceTotalMem(size_t *bytes, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(bytes);
    *bytes = device_at(ordinal)->total_memory;
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(value);
    if (attribute == 0 || (size_t)attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CU_INVALID("%d is not a device attribute", (int)attribute);
    *value = device_attribute(device_at(ordinal), attribute);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceComputeCapability(int *major, int *minor, CUdevice ordinal) {
    CU_TRY(cpu_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
    return cpu_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

/* It agrees with the PCI attributes, which are all 0. No real card has this address. */
static const char bus_id[] = "0000:00:00.0";

CUresult cpu_cuDeviceGetPCIBusId(char *text, int capacity, CUdevice ordinal) {
    CU_TRY(device_check(ordinal));
    CU_REQUIRE(text);
    if (capacity <= 0 || snprintf(text, capacity, "%s", bus_id) >= capacity)
        return CU_INVALID("a buffer of %d bytes cannot hold a bus address", capacity);
    return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetByPCIBusId(CUdevice *device, const char *text) {
    CU_TRY(process_check_initialised());
    CU_REQUIRE(device);
    CU_REQUIRE(text);
    if (text[strspn(text, "0123456789abcdefABCDEF:.")] || !strchr(text, ':'))
        return CU_INVALID("\"%.40s\" is not a bus address", text);
    return cpu_cuDeviceGet(device, text[strspn(text, "0:.")] ? -1 : 0);
}

CUresult cpu_cuDeviceCanAccessPeer(int *can, CUdevice ordinal, CUdevice peer) {
    CU_TRY(device_check(ordinal));
    CU_TRY(device_check(peer));
    CU_REQUIRE(can);
    *can = 0; /* a device is not its own peer */
    return CUDA_SUCCESS;
}
