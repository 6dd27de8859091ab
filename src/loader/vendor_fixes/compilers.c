#include "loader/vendor_fixes/compilers.h"

#include "base/util.h"
#include "loader/libraries/libraries.h"
#include "loader/vendor_fixes/nvrtc_signals.h"

#include <string.h>

/* Options are copied to the stack, since nvJitLink has no result that means "out of memory". */
#define MOST_OPTIONS 4096

/* Always read with atomic_load: GCC does not load an atomic function pointer atomically when it is called by
 * name. */
static _Atomic PFN_nvrtcCompileProgram vendor_compile;
static _Atomic PFN_nvJitLinkCreate vendor_create_linker;

/* The compilers warn about a repeated option, and about line information beside full debug information. */
static bool needs_line_information(size_t count, const char *const *options) {
    static const char *const enough[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug", "-g"};
    if (count > MOST_OPTIONS || (count && !options) || !library_uses_cpu_device())
        return false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < COUNT_OF(enough); j++)
            if (options[i] && strcmp(options[i], enough[j]) == 0)
                return false;
    return true;
}

static const char **add_line_information(size_t count, const char *const *options, const char **extended) {
    for (size_t i = 0; i <= count; i++)
        extended[i] = i < count ? options[i] : "-lineinfo";
    return extended;
}

const char *compilers_find_fatal_arch(size_t count, const char *const *options) {
    static const char name[] = "-arch=";
    for (size_t i = 0; options && i < count; i++) {
        if (!options[i] || strncmp(options[i], name, strlen(name)) != 0)
            continue;
        const char *number = strchr(options[i], '_');
        if (!number || number[1] == '0' || strspn(number + 1, "0123456789") < 2)
            return options[i] + strlen(name);
    }
    return NULL;
}

static nvrtcResult wrapped_compile(nvrtcProgram program, int count, const char *const *options) {
    if (count < 0 || !needs_line_information(count, options))
        return atomic_load(&vendor_compile)(program, count, options);
    const char *extended[count + 1];
    return atomic_load(&vendor_compile)(program, count + 1, add_line_information(count, options, extended));
}

static nvJitLinkResult wrapped_create_linker(nvJitLinkHandle *handle, uint32_t count, const char **options) {
    if (handle && compilers_find_fatal_arch(count, options)) {
        *handle = NULL;
        return NVJITLINK_ERROR_UNRECOGNIZED_OPTION;
    }
    if (!needs_line_information(count, options))
        return atomic_load(&vendor_create_linker)(handle, count, options);
    const char *extended[count + 1];
    return atomic_load(&vendor_create_linker)(handle, count + 1,
                                              add_line_information(count, options, extended));
}

any_function compilers_wrap(symbol_id symbol, any_function function) {
    if (symbol == SYMBOL_nvrtcCompileProgram) {
        nvrtc_signals_disarm((const void *)function);
        vendor_compile = (PFN_nvrtcCompileProgram)function;
        return (any_function)wrapped_compile;
    }
    if (symbol == SYMBOL_nvJitLinkCreate) {
        vendor_create_linker = (PFN_nvJitLinkCreate)function;
        return (any_function)wrapped_create_linker;
    }
    return function;
}
