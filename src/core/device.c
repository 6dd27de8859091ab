#include "core/objects.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    int count;
    cupric_device devices[];
} device_list;

static _Atomic(device_list *) known;
static atomic_bool is_forked;
atomic_bool driver_is_ready;

#define FORK_REMEDY "Start child processes with spawn instead of fork."

static cupric_status describe(int ordinal, cupric_device *device) {
    device->ordinal = ordinal;
    device->memory.references = 1;
    device->memory.location = (cupric_location){CUPRIC_LOCATION_DEVICE, ordinal};
    device->memory.device = device;
    TRY(call_cuDeviceGet(&device->handle, ordinal));
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } asked[] = {
        {&device->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&device->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&device->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&device->has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
    };
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        TRY(call_cuDeviceGetAttribute(asked[i].value, asked[i].attribute, device->handle));
    return call_cuDeviceGetName(device->name, sizeof device->name - 1, device->handle);
}

static void note_fork(void) {
    is_forked = true;
    driver_is_ready = false;
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

cupric_status driver_start(void) {
    if (is_forked)
        return FAIL(CUPRIC_INVALID_STATE, "CUDA cannot be used in a process that was forked after its parent "
                                          "began to use it. " FORK_REMEDY);
    cupric_status status = call_cuInit(0);
    /* This is a forked child whose parent used the driver, but not through Cupric. */
    if (driver_gave(status, CUDA_ERROR_NOT_INITIALIZED))
        return FAIL_WITH_CODE(status, CUDA_ERROR_NOT_INITIALIZED,
                              "%s. Was this process forked after its parent began to use CUDA? " FORK_REMEDY,
                              cupric_error_message());
    if (status == CUPRIC_DRIVER_ERROR)
        return FAIL_WITH_CODE(status, cupric_error_code(), "%s. Set CUPRIC_DEVICE=cpu to run without a GPU.",
                              cupric_error_message());
    TRY(status);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);

    int count;
    TRY(call_cuDeviceGetCount(&count));
    device_list *list = calloc(1, sizeof *list + (size_t)count * sizeof *list->devices), *none = NULL;
    if (!list)
        return FAIL_NO_MEMORY();
    list->count = count;
    for (int i = 0; i < count && status == CUPRIC_OK; i++)
        status = describe(i, &list->devices[i]);
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&known, &none, list))
        free(list);
    if (status == CUPRIC_OK)
        driver_is_ready = true;
    return status;
}

cupric_status cupric_device_count(int *count) {
    REQUIRE(count);
    TRY(driver_use());
    *count = known->count;
    return CUPRIC_OK;
}

cupric_status cupric_device_get(int ordinal, cupric_device **device) {
    REQUIRE(device);
    TRY(driver_use());
    if (ordinal < 0 || ordinal >= known->count)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no device %d; the driver sees %d", ordinal,
                    known->count);
    *device = &known->devices[ordinal];
    return CUPRIC_OK;
}

cupric_status device_find_current(CUcontext *context, cupric_device **device) {
    *device = NULL;
    TRY(driver_use());
    TRY(call_cuCtxGetCurrent(context));
    for (int i = 0; *context && i < known->count; i++)
        if (known->devices[i].primary == *context)
            *device = &known->devices[i];
    if (!*context || *device)
        return CUPRIC_OK;
    CUdevice handle;
    TRY(call_cuCtxGetDevice(&handle));
    for (int i = 0; i < known->count; i++)
        if (known->devices[i].handle == handle)
            *device = &known->devices[i];
    return CUPRIC_OK;
}

cupric_status cupric_device_current(cupric_device **device) {
    REQUIRE(device);
    CUcontext context;
    cupric_device *current;
    TRY(device_find_current(&context, &current));
    return cupric_device_get(current ? current->ordinal : 0, device);
}

static cupric_status primary_context(cupric_device *device, CUcontext *context) {
    /* Other code in the process may have reset it, and only retaining it again initialises it again. */
    unsigned flags;
    int is_active = 0;
    TRY(driver_use());
    if ((*context = device->primary))
        TRY(call_cuDevicePrimaryCtxGetState(device->handle, &flags, &is_active));
    if (!is_active) {
        TRY(call_cuDevicePrimaryCtxRetain(context, device->handle));
        device->primary = *context;
    }
    return CUPRIC_OK;
}

cupric_status cupric_device_set_current(cupric_device *device) {
    REQUIRE(device);
    CUcontext context;
    TRY(primary_context(device, &context));
    return call_cuCtxSetCurrent(context);
}

cupric_status cupric_device_context(cupric_device *device, void **context) {
    REQUIRE(device);
    REQUIRE(context);
    CUcontext found;
    cupric_device *current;
    TRY(device_find_current(&found, &current));
    if (current != device)
        TRY(primary_context(device, &found));
    *context = found;
    return CUPRIC_OK;
}

cupric_status cupric_device_set_context(cupric_device *device, void *context, void **previous,
                                        cupric_device **previous_device) {
    REQUIRE(device);
    REQUIRE(context);
    REQUIRE(previous);
    REQUIRE(previous_device);
    CUcontext found;
    cupric_device *owner;
    context_guard in_context;
    TRY(context_guard_begin(context, &in_context));
    TRY(context_guard_end(in_context, device_find_current(&found, &owner)));
    if (owner != device)
        return FAIL(CUPRIC_INVALID_STATE, "the context was not created on device %d", device->ordinal);
    TRY(device_find_current(&found, &owner));
    TRY(call_cuCtxSetCurrent(context));
    *previous = found;
    *previous_device = owner;
    return CUPRIC_OK;
}

cupric_status cupric_device_sync(cupric_device *device) {
    void *context;
    TRY(cupric_device_context(device, &context));
    RETURN_IN(context, call_cuCtxSynchronize());
}

cupric_status cupric_device_memory(cupric_device *device, size_t *available, size_t *total) {
    REQUIRE(available);
    REQUIRE(total);
    void *context;
    TRY(cupric_device_context(device, &context));
    RETURN_IN(context, call_cuMemGetInfo(available, total));
}

#define PROPERTY(name) {&#name[sizeof "CU_DEVICE_ATTRIBUTE_" - 1], name},
static const struct {
    const char *name;
    CUdevice_attribute attribute;
} properties[] = {CUdevice_attribute_VALUES(PROPERTY)};
#undef PROPERTY

const char *cupric_device_property_name(size_t index) {
    bool exists = index < COUNT_OF(properties) && properties[index].attribute != CU_DEVICE_ATTRIBUTE_MAX;
    return exists ? properties[index].name : NULL;
}

cupric_status cupric_device_property(const cupric_device *device, const char *name, int *value) {
    REQUIRE(device);
    REQUIRE(name);
    REQUIRE(value);
    TRY(driver_use());
    for (size_t i = 0; cupric_device_property_name(i); i++) {
        if (strcasecmp(properties[i].name, name) != 0)
            continue;
        cupric_status status = call_cuDeviceGetAttribute(value, properties[i].attribute, device->handle);
        if (driver_gave(status, CUDA_ERROR_INVALID_VALUE))
            return FAIL(CUPRIC_UNSUPPORTED, "the driver is too old to know the property %s", name);
        return status;
    }
    return FAIL(CUPRIC_INVALID_ARGUMENT, "a device has no property \"%s\"", name);
}

cupric_status cupric_device_can_access(const cupric_device *device, const cupric_device *peer, bool *can) {
    REQUIRE(device);
    REQUIRE(peer);
    REQUIRE(can);
    int answer = 1;
    TRY(driver_use());
    if (device != peer)
        TRY(call_cuDeviceCanAccessPeer(&answer, device->handle, peer->handle));
    *can = answer;
    return CUPRIC_OK;
}

cupric_status cupric_device_uuid(const cupric_device *device, char uuid[37]) {
    REQUIRE(device);
    REQUIRE(uuid);
    CUuuid raw;
    TRY(driver_use());
    TRY(call_cuDeviceGetUuid(&raw, device->handle));
    for (int i = 0, at = 0; i < 16; i++)
        at += snprintf(uuid + at, (size_t)(37 - at), i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x",
                       (unsigned char)raw.bytes[i]);
    return CUPRIC_OK;
}

cupric_status cupric_device_pci_bus_id(const cupric_device *device, char id[32]) {
    REQUIRE(device);
    REQUIRE(id);
    TRY(driver_use());
    return call_cuDeviceGetPCIBusId(id, 32, device->handle);
}

int cupric_device_ordinal(const cupric_device *device) {
    return device->ordinal;
}

const char *cupric_device_name(const cupric_device *device) {
    return device->name;
}

int cupric_device_multiprocessors(const cupric_device *device) {
    return device->multiprocessors;
}

int cupric_device_arch(const cupric_device *device) {
    return 10 * device->major + device->minor;
}
