/* Telling whether the process uses CUDA at all, without loading anything. */
#ifndef CUPRIC_LOADER_LIBRARIES_DRIVER_PRESENCE_H
#define CUPRIC_LOADER_LIBRARIES_DRIVER_PRESENCE_H

#include <stdbool.h>

/* Whether this process has a driver in it, ours or NVIDIA's. If not, no address can be device memory. */
bool loader_driver_is_present(void);

#endif
