#include "loader/keep_ptx.h"

#include "base/util.h"
#include "loader/libraries.h"

#include <stdlib.h>
#include <string.h>

static _Atomic PFN_nvrtcCompileProgram vendor_compile;

/* NVRTC warns about a repeated option, and about line information beside full debug information. */
static bool keeps_ptx(int count, const char *const *options) {
    static const char *const enough[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"};
    for (int i = 0; i < count; i++)
        for (size_t j = 0; j < COUNT_OF(enough); j++)
            if (options[i] && strcmp(options[i], enough[j]) == 0)
                return true;
    return false;
}

static nvrtcResult compile_keeping_ptx(nvrtcProgram program, int count, const char *const *options) {
    bool is_malformed = count < 0 || (count > 0 && !options);
    if (is_malformed || !library_uses_cpu_device() || keeps_ptx(count, options))
        return vendor_compile(program, count, options);
    const char **extended = calloc((size_t)count + 1, sizeof *extended);
    if (!extended)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < count; i++)
        extended[i] = options[i];
    extended[count] = "-lineinfo";
    nvrtcResult result = vendor_compile(program, count + 1, extended);
    free(extended);
    return result;
}

PFN_nvrtcCompileProgram keep_ptx_around(PFN_nvrtcCompileProgram compile) {
    vendor_compile = compile;
    return compile_keeping_ptx;
}
