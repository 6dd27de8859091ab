/* The CPU device runs PTX, and a cubin holds its PTX only when it was compiled with line information, which
 * leaves the machine code unchanged. */
#ifndef CUPRIC_LOADER_KEEP_PTX_H
#define CUPRIC_LOADER_KEEP_PTX_H

#include "generated/nvjitlink_api.h"
#include "generated/nvrtc_api.h"

/* Stand-ins for the vendor's functions that ask for line information while the CPU device is in use. */
PFN_nvrtcCompileProgram keep_ptx_in_compiler(PFN_nvrtcCompileProgram compile);
PFN_nvJitLinkCreate keep_ptx_in_linker(PFN_nvJitLinkCreate create);

#endif
