/* Devices. There is one object for each, which lives as long as the process; threads may share it. */
#ifndef CUPRIC_DEVICE_H
#define CUPRIC_DEVICE_H

#include <cupric/status.h>
#include <stddef.h>

typedef struct cupric_device cupric_device;

/* These three load and initialise the driver. */
CUPRIC_API cupric_status cupric_device_count(int *count);
CUPRIC_API cupric_status cupric_device_get(int ordinal, cupric_device **device);
/* The device of this thread's current context; without one, device 0. */
CUPRIC_API cupric_status cupric_device_current(cupric_device **device);

/* Makes the device's primary context current. Call it on each thread that copies, fills or launches. */
CUPRIC_API cupric_status cupric_device_set_current(cupric_device *device);

/* Blocks until all work on the device has finished. */
CUPRIC_API cupric_status cupric_device_sync(cupric_device *device);

/* Memory, in bytes. */
CUPRIC_API cupric_status cupric_device_memory(cupric_device *device, size_t *available, size_t *total);

CUPRIC_API int cupric_device_ordinal(const cupric_device *device);
CUPRIC_API const char *cupric_device_name(const cupric_device *device);
CUPRIC_API int cupric_device_multiprocessors(const cupric_device *device);
/* Ten times the major compute capability plus the minor: 90 for sm_90. */
CUPRIC_API int cupric_device_arch(const cupric_device *device);

#endif
