/* The CPU device runs PTX, and a cubin holds its PTX only when it was compiled with line information, which
 * leaves the machine code unchanged. */
#ifndef CUPRIC_LOADER_KEEP_PTX_H
#define CUPRIC_LOADER_KEEP_PTX_H

#include "generated/nvrtc_api.h"

/* A stand-in for `compile` that asks for line information while the CPU device is in use. */
PFN_nvrtcCompileProgram keep_ptx_around(PFN_nvrtcCompileProgram compile);

#endif
