/* The driver's library for a piece of code. */
#include "base/map.h"
#include "core/objects.h"
#include "loader/vendor_fixes/unloads.h"

#include <pthread.h>

/* From each CUlibrary to its code, which it does not keep alive. */
static word_map loaded;
static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;

cupric_code *code_of_library(CUlibrary library) {
    pthread_mutex_lock(&loaded_lock);
    cupric_code *code = (cupric_code *)map_get(&loaded, (uintptr_t)library);
    size_t count = code ? code->references : 0;
    /* At 0 references another thread is destroying it. */
    while (count && !atomic_compare_exchange_weak(&code->references, &count, count + 1))
        continue;
    pthread_mutex_unlock(&loaded_lock);
    return count ? code : NULL;
}

/* The program is unloading it. The code will load it again if need be. */
static void forget_library(CUlibrary library) {
    pthread_mutex_lock(&loaded_lock);
    cupric_code *code = (cupric_code *)map_get(&loaded, (uintptr_t)library);
    if (map_remove(&loaded, (uintptr_t)library))
        code->library = NULL;
    pthread_mutex_unlock(&loaded_lock);
}

void code_unload(const cupric_code *code) {
    pthread_mutex_lock(&loaded_lock);
    CUlibrary library = code->library;
    /* If it was unloaded by a call that bypassed the loader, the driver may have reused the handle. */
    bool is_ours = library && map_get(&loaded, (uintptr_t)library) == (uintptr_t)code;
    if (is_ours)
        map_remove(&loaded, (uintptr_t)library);
    pthread_mutex_unlock(&loaded_lock);
    if (is_ours && !code->is_disowned)
        call_cuLibraryUnload(library);
}

static cupric_status load_bytes(const cupric_code *code, CUlibrary *library) {
    return call_cuLibraryLoadData(library, code->data, NULL, NULL, 0, NULL, NULL, 0);
}

/* The contents are kept for their signatures, as the file may be gone by the first launch. */
static cupric_status load_file(cupric_code *code, CUlibrary *library) {
    cupric_code *contents, *none = NULL;
    TRY(code_read_file(code->kind, code->name, &contents));
    cupric_status status = CUPRIC_OK;
    if (!contents || !contents->had_byte_order_mark)
        status = call_cuLibraryLoadFromFile(library, code->name, NULL, NULL, 0, NULL, NULL, 0);
    else if ((status = code_check(contents)) == CUPRIC_OK)
        status = load_bytes(contents, library);
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(&code->file_contents, &none, contents))
        cupric_code_release(contents);
    return status;
}

static cupric_status give_to_driver(cupric_code *code, CUlibrary *library) {
    const cupric_code *held = code->file_contents ? code->file_contents : code;
    TRY(code_check(held));
    return held->data ? load_bytes(held, library) : load_file(code, library);
}

static cupric_status load(cupric_code *code) {
    CUlibrary library;
    cupric_status status = give_to_driver(code, &library);
    if (driver_gave(status, CUDA_ERROR_UNSUPPORTED_PTX_VERSION))
        error_record(cupric_error_code(),
                     "%s. The compiler is newer than the driver; compile to a cubin instead.",
                     cupric_error_message());
    TRY(status);
    unloads_observe(forget_library);
    pthread_mutex_lock(&loaded_lock);
    /* Another thread may have loaded it meanwhile. */
    bool is_kept =
        !code->library && (status = map_put(&loaded, (uintptr_t)library, (uintptr_t)code)) == CUPRIC_OK;
    if (is_kept)
        code->library = library;
    pthread_mutex_unlock(&loaded_lock);
    if (!is_kept)
        RELEASE(call_cuLibraryUnload(library));
    return status;
}

cupric_status cupric_code_handle(cupric_code *code, void **handle) {
    REQUIRE(code);
    REQUIRE(handle);
    if (code->kind > CUPRIC_CODE_FATBIN)
        return FAIL(CUPRIC_INVALID_STATE,
                    "Unsupported code type \"%s\": it must be linked before it is loaded",
                    cupric_code_kind_name(code->kind));
    TRY(driver_use());
    if (!code->library)
        TRY(load(code));
    *handle = code->library;
    return CUPRIC_OK;
}

void cupric_code_disown_handle(cupric_code *code) {
    code->is_disowned = true;
}

cupric_status cupric_code_module(cupric_code *code, void **module) {
    REQUIRE(module);
    void *library;
    TRY(cupric_code_handle(code, &library));
    return call_cuLibraryGetModule((CUmodule *)module, library);
}

cupric_status cupric_code_variable(cupric_code *code, const char *name, void **address, size_t *size) {
    REQUIRE(name);
    REQUIRE(address);
    REQUIRE(size);
    void *library;
    CUdeviceptr found;
    TRY(cupric_code_handle(code, &library));
    cupric_status status = call_cuLibraryGetGlobal(&found, size, library, cupric_code_symbol(code, name));
    if (driver_gave(status, CUDA_ERROR_NOT_FOUND))
        error_record(CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND: there is no variable \"%s\"", name);
    TRY(status);
    *address = (void *)(uintptr_t)found;
    return CUPRIC_OK;
}
