/* PTX to machine code through nvJitLink, for a driver that will not do that itself. */
#ifndef CUPRIC_FILE_STREAM_ASSEMBLE_H
#define CUPRIC_FILE_STREAM_ASSEMBLE_H

#include "generated/driver_api.h"

#include <cupric/status.h>

/* The caller frees `*cubin`. */
cupric_status assemble_ptx(const char *ptx, CUdevice device, void **cubin);

#endif
