#include "loader/calls.h"

#include <string.h>

/* `getter` is cuGetErrorName or cuGetErrorString, which have one signature. */
static const char *driver_text(symbol_id getter, CUresult result, const char *fallback) {
    any_function function;
    const char *text = NULL;
    if (cupric__resolve(getter, &function) == CUPRIC_OK)
        ((PFN_cuGetErrorName)function)(result, &text);
    return text ? text : fallback;
}

void cupric__record_driver_error(const char *call, CUresult result) {
    const char *text = driver_text(SYMBOL_cuGetErrorString, result, "no description");
    const char *name = driver_text(SYMBOL_cuGetErrorName, result, "unknown CUresult");
    error_record((int)result, "%s: %s (%s)", name, text, call);
}

void cupric__record_nvrtc_error(const char *call, nvrtcResult result) {
    any_function function;
    const char *text = "NVRTC failed";
    if (cupric__resolve(SYMBOL_nvrtcGetErrorString, &function) == CUPRIC_OK)
        text = ((PFN_nvrtcGetErrorString)function)(result);
    error_record((int)result, "%s (%s)", text, call);
}

/* As in the messages of the bindings' exceptions, the status is named without its prefix. `name` is null for
 * a status that api/ does not know. */
static void record_named(const char *name, const char *prefix, const char *call, int result) {
    error_record(result, "%s (%d) from %s", name ? name + strlen(prefix) : "ERROR", result, call);
}

#define MATCH_NAME(value)  \
    if (result == (value)) \
        name = #value;

void record_nvjitlink_error(const char *call, int result) {
    const char *name = NULL;
    nvJitLinkResult_VALUES(MATCH_NAME);
    record_named(name, NVJITLINK_STATUS_PREFIX, call, result);
}

void record_nvvm_error(const char *call, int result) {
    const char *name = NULL;
    nvvmResult_VALUES(MATCH_NAME);
    record_named(name, NVVM_STATUS_PREFIX, call, result);
}
