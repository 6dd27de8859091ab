#include "loader/vendor_fixes/unloads.h"

#include <stdatomic.h>

static _Atomic(void (*)(CUlibrary)) current_observer;
static _Atomic any_function driver_unload, runtime_unload;

void unloads_observe(void (*observer)(CUlibrary library)) {
    current_observer = observer;
}

static void announce(CUlibrary library) {
    void (*observer)(CUlibrary) = current_observer;
    if (observer)
        observer(library);
}

static CUresult unload_by_driver(CUlibrary library) {
    announce(library);
    return ((PFN_cuLibraryUnload)driver_unload)(library);
}

static cudaError_t unload_by_runtime(cudaLibrary_t library) {
    announce((CUlibrary)library);
    return ((PFN_cudaLibraryUnload)runtime_unload)(library);
}

any_function unloads_wrap(symbol_id symbol, any_function function) {
    if (symbol == SYMBOL_cuLibraryUnload) {
        driver_unload = function;
        return (any_function)unload_by_driver;
    }
    if (symbol == SYMBOL_cudaLibraryUnload) {
        runtime_unload = function;
        return (any_function)unload_by_runtime;
    }
    return function;
}
