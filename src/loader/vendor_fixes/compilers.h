/* Wrappers of nvrtcCompileProgram and nvJitLinkCreate.
 *
 * The CPU device runs PTX, and a cubin holds its PTX only when it was compiled with line information, which
 * leaves the machine code unchanged. So both add -lineinfo while the CPU device is in use. The first also
 * keeps NVRTC from replacing signal handlers, and the second refuses an architecture that would end the
 * process. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_COMPILERS_H
#define CUPRIC_LOADER_VENDOR_FIXES_COMPILERS_H

#include "loader/libraries/functions.h"

/* Gives a wrapper of `function` if it is one of those two, and otherwise `function` itself. */
any_function compilers_wrap(symbol_id symbol, any_function function);

/* nvJitLink ends the process when it is given an architecture of one digit. This gives the value of the first
 * -arch option that has fewer than two digits, or null. */
const char *compilers_find_fatal_arch(size_t count, const char *const *options);

#endif
