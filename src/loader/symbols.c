#include "loader/symbols.h"

#include "loader/libraries/libraries.h"
#include "loader/vendor_fixes/compilers.h"
#include "loader/vendor_fixes/linker_threads.h"
#include "loader/vendor_fixes/older_driver.h"
#include "loader/vendor_fixes/older_runtime.h"
#include "loader/vendor_fixes/unloads.h"

#include <stdatomic.h>
#include <string.h>

#define ROW(result, name, version, parameters, arguments, library) {#name, CUPRIC_LIBRARY_##library, version},
static const struct {
    const char *name;
    cupric_library library;
    int version;
} symbols[SYMBOL_COUNT] = {ALL_FUNCTIONS(ROW)};
#undef ROW

/* Threads that race to fill a slot store the same value. */
static _Atomic any_function slots[SYMBOL_COUNT];

static cupric_status find(symbol_id symbol, any_function *function) {
    const char *name = symbols[symbol].name;
    cupric_library library = symbols[symbol].library;
    bool is_older = false;
    if (library == CUPRIC_LIBRARY_RUNTIME)
        TRY(library_runtime_is_older(&is_older));
    if (is_older)
        return older_runtime_find(symbol, name, function);
    cupric_status status = library_find(library, name, symbols[symbol].version, function);
    if (status == CUPRIC_SYMBOL_NOT_FOUND && library == CUPRIC_LIBRARY_DRIVER)
        return older_driver_find(symbol, name, function);
    return status;
}

cupric_status cupric__resolve(symbol_id symbol, any_function *function) {
    if ((*function = atomic_load_explicit(&slots[symbol], memory_order_acquire)))
        return CUPRIC_OK;
    TRY(find(symbol, function));
    *function = linker_homes_wrap(symbol, *function);
    *function = unloads_wrap(symbol, *function);
    if (symbol == SYMBOL_nvrtcCompileProgram)
        *function = (any_function)compilers_wrap_compile((PFN_nvrtcCompileProgram)*function);
    if (symbol == SYMBOL_nvJitLinkCreate)
        *function = (any_function)compilers_wrap_create_linker((PFN_nvJitLinkCreate)*function);
    atomic_store_explicit(&slots[symbol], *function, memory_order_release);
    return CUPRIC_OK;
}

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
    bool found = cupric__resolve(SYMBOL_nvrtcGetErrorString, &function) == CUPRIC_OK;
    error_record((int)result, "%s (%s)", found ? ((PFN_nvrtcGetErrorString)function)(result) : "NVRTC failed",
                 call);
}

#define NAME_OF(value)     \
    if (result == (value)) \
        name = #value;

/* The bindings' exceptions begin in the same way. */
static void record(const char *name, const char *call, int result) {
    error_record(result, "%s (%d) from %s", strchr(name, '_') + 1, result, call);
}

void record_nvjitlink_error(const char *call, int result) {
    const char *name = "_ERROR";
    nvJitLinkResult_VALUES(NAME_OF) record(name, call, result);
}

void record_nvvm_error(const char *call, int result) {
    const char *name = "_ERROR";
    nvvmResult_VALUES(NAME_OF) record(name, call, result);
}
