/* Devices. There is one object for each, which lives as long as the process; threads may share it. */
#ifndef CUPRIC_DEVICE_H
#define CUPRIC_DEVICE_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct cupric_device cupric_device;

/* These three load and initialise the driver. */
CUPRIC_API cupric_status cupric_device_count(int *count);
CUPRIC_API cupric_status cupric_device_get(int ordinal, cupric_device **device);
/* The device of this thread's current context; without one, device 0. */
CUPRIC_API cupric_status cupric_device_current(cupric_device **device);

/* Makes the device's primary context current. Call it on each thread that uses a default stream. */
CUPRIC_API cupric_status cupric_device_set_current(cupric_device *device);

/* Lends the CUcontext that new streams and events of the device belong to: the current one if that is on the
 * device, and otherwise its primary one. */
CUPRIC_API cupric_status cupric_device_context(cupric_device *device, void **context);

/* Makes a CUcontext of the device current. Gives the one that it replaces and that one's device, or two
 * nulls. */
CUPRIC_API cupric_status cupric_device_set_context(cupric_device *device, void *context, void **previous,
                                                   cupric_device **previous_device);

/* Blocks until all work on the device has finished. */
CUPRIC_API cupric_status cupric_device_sync(cupric_device *device);

/* Memory, in bytes. */
CUPRIC_API cupric_status cupric_device_memory(cupric_device *device, size_t *available, size_t *total);

/* `name` is that of a CUdevice_attribute, without the prefix and in either case: "warp_size". */
CUPRIC_API cupric_status cupric_device_property(const cupric_device *device, const char *name, int *value);

/* Lists the names, in upper case. Null past the last. */
CUPRIC_API const char *cupric_device_property_name(size_t index);

/* Whether `device` can use the memory of `peer`. It can always use its own. */
CUPRIC_API cupric_status cupric_device_can_access(const cupric_device *device, const cupric_device *peer,
                                                  bool *can);

/* As text, with a final NUL. */
CUPRIC_API cupric_status cupric_device_uuid(const cupric_device *device, char uuid[37]);
CUPRIC_API cupric_status cupric_device_pci_bus_id(const cupric_device *device, char id[32]);

CUPRIC_API int cupric_device_ordinal(const cupric_device *device);
CUPRIC_API const char *cupric_device_name(const cupric_device *device);
CUPRIC_API int cupric_device_multiprocessors(const cupric_device *device);
/* Ten times the major compute capability plus the minor: 90 for sm_90. */
CUPRIC_API int cupric_device_arch(const cupric_device *device);

#endif
