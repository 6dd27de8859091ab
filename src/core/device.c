#include "core/objects.h"
#include "loader/context.h"

#include <stdlib.h>

typedef struct {
    int count;
    cupric_device devices[];
} device_list;

static _Atomic(device_list *) known;

static cupric_status describe(int ordinal, cupric_device *device) {
    device->ordinal = ordinal;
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

cupric_status driver_initialise(void) {
    if (known)
        return CUPRIC_OK;
    cupric_status status = call_cuInit(0);
    if (status == CUPRIC_DRIVER_ERROR)
        return FAIL_WITH_CODE(status, cupric_error_code(), "%s. Set CUPRIC_DEVICE=cpu to run without a GPU.",
                              cupric_error_message());
    TRY(status);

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
    return status;
}

cupric_status cupric_device_count(int *count) {
    REQUIRE(count);
    TRY(driver_initialise());
    *count = known->count;
    return CUPRIC_OK;
}

cupric_status cupric_device_get(int ordinal, cupric_device **device) {
    REQUIRE(device);
    TRY(driver_initialise());
    if (ordinal < 0 || ordinal >= known->count)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no device %d; the driver sees %d", ordinal,
                    known->count);
    *device = &known->devices[ordinal];
    return CUPRIC_OK;
}

/* Both are null when no context is current. */
static cupric_status find_current(CUcontext *context, cupric_device **device) {
    *device = NULL;
    TRY(call_cuCtxGetCurrent(context));
    if (!*context)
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
    TRY(driver_initialise());
    CUcontext context;
    cupric_device *current;
    TRY(find_current(&context, &current));
    return cupric_device_get(current ? current->ordinal : 0, device);
}

static cupric_status primary_context(cupric_device *device, CUcontext *context) {
    /* Other code in the process may have reset it, and only retaining it again revives it. */
    unsigned flags;
    int is_active = 0;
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

cupric_status device_push_context(cupric_device *device, CUcontext *pushed) {
    cupric_device *current;
    TRY(find_current(pushed, &current));
    if (current != device)
        TRY(primary_context(device, pushed));
    return call_cuCtxPushCurrent(*pushed);
}

cupric_status cupric_device_sync(cupric_device *device) {
    REQUIRE(device);
    CUcontext context;
    TRY(device_push_context(device, &context));
    return context_pop_after(call_cuCtxSynchronize());
}

cupric_status cupric_device_memory(cupric_device *device, size_t *available, size_t *total) {
    REQUIRE(device);
    REQUIRE(available);
    REQUIRE(total);
    CUcontext context;
    TRY(device_push_context(device, &context));
    return context_pop_after(call_cuMemGetInfo(available, total));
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
