#include "loader/keep_ptx.h"

#include "base/util.h"
#include "loader/libraries.h"

#include <stdlib.h>
#include <string.h>

static _Atomic PFN_nvrtcCompileProgram vendor_compile;
static _Atomic PFN_nvJitLinkCreate vendor_create_linker;

/* The compilers warn about a repeated option, and about line information beside full debug information. */
static bool needs_line_information(size_t count, const char *const *options) {
    static const char *const enough[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug", "-g"};
    if ((count && !options) || !library_uses_cpu_device())
        return false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < COUNT_OF(enough); j++)
            if (options[i] && strcmp(options[i], enough[j]) == 0)
                return false;
    return true;
}

/* Null when out of memory. */
static const char **with_line_information(size_t count, const char *const *options) {
    const char **extended = calloc(count + 1, sizeof *extended);
    for (size_t i = 0; extended && i <= count; i++)
        extended[i] = i < count ? options[i] : "-lineinfo";
    return extended;
}

static nvrtcResult compile_keeping_ptx(nvrtcProgram program, int count, const char *const *options) {
    if (count < 0 || !needs_line_information(count, options))
        return vendor_compile(program, count, options);
    const char **extended = with_line_information(count, options);
    nvrtcResult result = extended ? vendor_compile(program, count + 1, extended) : NVRTC_ERROR_OUT_OF_MEMORY;
    free(extended);
    return result;
}

static nvJitLinkResult create_linker_keeping_ptx(nvJitLinkHandle *handle, uint32_t count,
                                                 const char **options) {
    if (!needs_line_information(count, options))
        return vendor_create_linker(handle, count, options);
    const char **extended = with_line_information(count, options);
    nvJitLinkResult result =
        extended ? vendor_create_linker(handle, count + 1, extended) : NVJITLINK_ERROR_INTERNAL;
    free(extended);
    return result;
}

PFN_nvrtcCompileProgram keep_ptx_in_compiler(PFN_nvrtcCompileProgram compile) {
    vendor_compile = compile;
    return compile_keeping_ptx;
}

PFN_nvJitLinkCreate keep_ptx_in_linker(PFN_nvJitLinkCreate create) {
    vendor_create_linker = create;
    return create_linker_keeping_ptx;
}
