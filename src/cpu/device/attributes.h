/* A device's attributes. */
#ifndef CUPRIC_CPU_DEVICE_ATTRIBUTES_H
#define CUPRIC_CPU_DEVICE_ATTRIBUTES_H

#include "cpu/device/device.h"

/* `attribute` is less than CU_DEVICE_ATTRIBUTE_MAX. */
int device_attribute(const device *self, CUdevice_attribute attribute);

#endif
