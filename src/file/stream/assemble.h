/* Compiles PTX to a cubin with nvJitLink, for a driver whose own PTX compiler is missing or turned off. */
#ifndef CUPRIC_FILE_STREAM_ASSEMBLE_H
#define CUPRIC_FILE_STREAM_ASSEMBLE_H

#include "generated/driver_api.h"

#include <cupric/status.h>

/* The caller frees `*cubin`. */
cupric_status assemble_ptx(const char *ptx, CUdevice device, void **cubin);

#endif
