/* What the loader's table puts before two of the compilers' functions, for every caller.
 *
 * The CPU device runs PTX, and a cubin holds its PTX only when it was compiled with line information, which
 * leaves the machine code unchanged. So both ask for that while the CPU device is in use. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_COMPILERS_H
#define CUPRIC_LOADER_VENDOR_FIXES_COMPILERS_H

#include "generated/nvjitlink_api.h"
#include "generated/nvrtc_api.h"

#include <stddef.h>

/* This one also keeps NVRTC from replacing the handlers of signals. */
PFN_nvrtcCompileProgram compilers_wrap_compile(PFN_nvrtcCompileProgram compile);

/* This one also refuses a fatal architecture. */
PFN_nvJitLinkCreate compilers_wrap_create_linker(PFN_nvJitLinkCreate create);

/* nvJitLink ends the process when it is given an architecture of one digit. Gives the first among the options
 * that does not have two, or null. */
const char *compilers_find_fatal_arch(size_t count, const char *const *options);

#endif
