/* The functions of the driver and of the compilers, which the loader finds with dlsym. */
#include "base/util.h"
#include "held.h"
#include "imports.h"
#include "loader/symbols.h"
#include "plan.h"

#include <dlfcn.h>
#include <string.h>

/* clang-format off */
#define OBJECTS(X) \
    X(STREAM, "stream") X(EVENT, "event") X(MEMORY, "allocation") X(PINNING, "pinned range") X(POOL, "pool") \
    X(LIBRARY, "library") X(GRAPH, "graph") X(PUSH, "pushed context") X(COMPILER, "compiler")
/* clang-format on */
#define OBJECT_ID(id, noun) id,
#define OBJECT_NOUN(id, noun) noun,
typedef enum { NOTHING, OBJECTS(OBJECT_ID) OBJECT_COUNT } object;
static const char *const nouns[] = {NULL, OBJECTS(OBJECT_NOUN)};

/* How a call fails, as NVIDIA's do. */
typedef enum {
    PLAIN,    /* and does nothing */
    MAKES,    /* likewise */
    DESTROYS, /* after doing its work, for there is nothing else that its caller could do */
    WAITS,    /* likewise */
    ENTERS,   /* only once: these go on working in a context that has failed */
    NEVER,
} manner;

static const struct {
    manner manner;
    object object;
} habits[SYMBOL_COUNT] = {
    [SYMBOL_cuStreamCreate] = {MAKES, STREAM},
    [SYMBOL_cuStreamCreateWithPriority] = {MAKES, STREAM},
    [SYMBOL_cuStreamDestroy] = {DESTROYS, STREAM},
    [SYMBOL_cuEventCreate] = {MAKES, EVENT},
    [SYMBOL_cuEventDestroy] = {DESTROYS, EVENT},
    [SYMBOL_cuMemAlloc] = {MAKES, MEMORY},
    [SYMBOL_cuMemAllocHost] = {MAKES, MEMORY},
    [SYMBOL_cuMemHostAlloc] = {MAKES, MEMORY},
    [SYMBOL_cuMemAllocAsync] = {MAKES, MEMORY},
    [SYMBOL_cuMemAllocFromPoolAsync] = {MAKES, MEMORY},
    [SYMBOL_cuMemFree] = {DESTROYS, MEMORY},
    [SYMBOL_cuMemFreeHost] = {DESTROYS, MEMORY},
    [SYMBOL_cuMemFreeAsync] = {DESTROYS, MEMORY},
    [SYMBOL_cuMemHostRegister] = {MAKES, PINNING},
    [SYMBOL_cuMemHostUnregister] = {DESTROYS, PINNING},
    [SYMBOL_cuMemPoolCreate] = {MAKES, POOL},
    [SYMBOL_cuMemPoolDestroy] = {DESTROYS, POOL},
    [SYMBOL_cuLibraryLoadData] = {MAKES, LIBRARY},
    [SYMBOL_cuLibraryLoadFromFile] = {MAKES, LIBRARY},
    [SYMBOL_cuLibraryUnload] = {DESTROYS, LIBRARY},
    [SYMBOL_cuGraphInstantiateWithFlags] = {MAKES, GRAPH},
    [SYMBOL_cuGraphExecDestroy] = {DESTROYS, GRAPH},
    [SYMBOL_cuGraphDestroy] = {DESTROYS, GRAPH},
    [SYMBOL_cuStreamEndCapture] = {NEVER, GRAPH},
    [SYMBOL_cuStreamSynchronize] = {WAITS},
    [SYMBOL_cuEventSynchronize] = {WAITS},
    [SYMBOL_cuCtxSynchronize] = {WAITS},
    [SYMBOL_cuCtxPushCurrent] = {ENTERS, PUSH},
    [SYMBOL_cuCtxPopCurrent] = {DESTROYS, PUSH},
    [SYMBOL_cuCtxGetCurrent] = {ENTERS},
    [SYMBOL_cuPointerGetAttributes] = {ENTERS},
    [SYMBOL_cuThreadExchangeStreamCaptureMode] = {ENTERS},
    [SYMBOL_cuGetErrorName] = {NEVER},
    [SYMBOL_cuGetErrorString] = {NEVER},
    [SYMBOL_nvrtcVersion] = {NEVER},
    [SYMBOL_nvrtcCreateProgram] = {MAKES, COMPILER},
    [SYMBOL_nvrtcDestroyProgram] = {DESTROYS, COMPILER},
    [SYMBOL_nvJitLinkCreate] = {MAKES, COMPILER},
    [SYMBOL_nvJitLinkDestroy] = {DESTROYS, COMPILER},
    [SYMBOL_nvvmCreateProgram] = {MAKES, COMPILER},
    [SYMBOL_nvvmDestroyProgram] = {DESTROYS, COMPILER},
};

static _Atomic any_function real[SYMBOL_COUNT];
static atomic_long held[OBJECT_COUNT];
static atomic_bool was_denied;

static bool strikes(symbol_id symbol, const char *name, const void *caller) {
    manner manner = habits[symbol].manner;
    bool does = manner != NEVER && plan_fires(FAULT_VENDOR, name, caller, manner == ENTERS);
    if (does && manner == ENTERS)
        was_denied = true;
    return does;
}

static bool works_regardless(symbol_id symbol) {
    return habits[symbol].manner == DESTROYS || habits[symbol].manner == WAITS;
}

static void tally(symbol_id symbol) {
    if (habits[symbol].object)
        held[habits[symbol].object] += habits[symbol].manner == DESTROYS ? -1 : 1;
}

/* If the CPU device cannot destroy something for want of memory, it must be able to at the next attempt. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define FAKE(result, name, parameters, arguments, failure)                            \
    static result fake_##name parameters {                                            \
        bool is_struck_ = strikes(SYMBOL_##name, #name, __builtin_return_address(0)); \
        if (is_struck_ && !works_regardless(SYMBOL_##name))                           \
            return failure;                                                           \
        result result_ = ((PFN_##name)real[SYMBOL_##name])arguments;                  \
        if (result_ == 0 || habits[SYMBOL_##name].manner == DESTROYS)                 \
            tally(SYMBOL_##name);                                                     \
        if (result_ != 0 && habits[SYMBOL_##name].manner == DESTROYS)                 \
            WITHOUT_FAULTS(((PFN_##name)real[SYMBOL_##name])arguments);               \
        return is_struck_ ? (failure) : result_;                                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define DRIVER_FAILURE CUDA_ERROR_UNKNOWN
#define NVRTC_FAILURE NVRTC_ERROR_INTERNAL_ERROR
#define NVJITLINK_FAILURE NVJITLINK_ERROR_INTERNAL
#define NVVM_FAILURE NVVM_ERROR_OUT_OF_MEMORY
#define FAKED_FUNCTIONS(X)     \
    DRIVER_STATUS_FUNCTIONS(X) \
    NVRTC_STATUS_FUNCTIONS(X) NVJITLINK_STATUS_FUNCTIONS(X) NVVM_STATUS_FUNCTIONS(X)

#define DEFINE(result, name, version, parameters, arguments, library) \
    FAKE(result, name, parameters, arguments, library##_FAILURE)
FAKED_FUNCTIONS(DEFINE)

#define ROW(result, name, version, ...) {#name, version, SYMBOL_##name, (any_function)fake_##name},
static const struct {
    const char *name;
    int version;
    symbol_id symbol;
    any_function fake;
} fakes[] = {FAKED_FUNCTIONS(ROW)};

/* The driver knows cuFoo_v2 as cuFoo, at the version that brought it. The compilers have no versions. */
static void *stand_before(void *function, const char *name, int version) {
    for (size_t i = 0; function && i < COUNT_OF(fakes); i++) {
        size_t stem = strcspn(fakes[i].name, "_");
        if (fakes[i].version == version && strncmp(fakes[i].name, name, stem) == 0 && !name[stem]) {
            real[fakes[i].symbol] = (any_function)function;
            return (void *)fakes[i].fake;
        }
    }
    return function;
}

static _Atomic PFN_cuGetProcAddress real_lookup;

static CUresult fake_lookup(const char *name, void **function, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *found) {
    CUresult result = real_lookup(name, function, version, flags, found);
    *function = stand_before(*function, name, version);
    return result;
}

static void *fake_dlsym(void *library, const char *name) {
    void *found = dlsym(library, name);
    if (!found || strcmp(name, "cupric_cpu_get_proc_address") != 0)
        return stand_before(found, name, 0);
    imports_substitute(); /* the CPU device has just been loaded */
    real_lookup = (PFN_cuGetProcAddress)found;
    return (void *)fake_lookup;
}

const substitute vendor_substitutes[] = {SUBSTITUTE(dlsym), {0}};

const char *held_vendor_object(long libraries, bool is_reset) {
    for (object kind = STREAM; kind < OBJECT_COUNT; kind++) {
        bool is_excused = (was_denied || is_reset) && kind < PUSH;
        if (held[kind] < 0 || (held[kind] > (kind == LIBRARY ? libraries : 0) && !is_excused))
            return nouns[kind];
    }
    return NULL;
}

bool held_context_was_denied(void) {
    return was_denied;
}
