#include "cpu/code/library.h"

#include "cpu/api/entry.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void clear_library(void *self) {
    library *cleared = self;
    ptx_program_clear(&cleared->program);
    free(cleared->kernels);
    free(cleared->modules.items);
    free(cleared->managed_addresses);
}

static void retire_library(void *self) {
    library *retired = self;
    pthread_mutex_lock(&lock);
    retired->unloaded = true;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < retired->modules.count; i++) {
        HELD module *instance = object_find(&module_type, retired->modules.items[i]);
        if (instance)
            object_withdraw(instance);
    }
}

const object_type kernel_type = {"kernel", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL, NULL};
static const object_type library_type = {"library", sizeof(library), CUDA_ERROR_INVALID_HANDLE,
                                         retire_library, clear_library};

CUresult library_create(image_source source, const jit_options *options, library **created) {
    library *self = *created = object_create(&library_type);
    if (!self)
        return CU_NO_MEMORY();
    CU_TRY(program_load(source, options, &self->program));
    self->managed_addresses = calloc(self->program.variables.count + 1, sizeof *self->managed_addresses);
    return self->managed_addresses ? CUDA_SUCCESS : CU_NO_MEMORY();
}

static CUresult acquire_module_locked(library *source, context *where, module **found) {
    if (source->unloaded)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the library was unloaded during the call");
    for (size_t i = source->modules.count; i-- > 0;) {
        HELD module *candidate = object_find(&module_type, source->modules.items[i]);
        if (!candidate) {
            source->modules.items[i] = source->modules.items[--source->modules.count];
        } else if (candidate->base.owner == where) {
            *found = object_retain(candidate);
            return CUDA_SUCCESS;
        }
    }
    CU_TRY_ALLOCATE(LIST_RESERVE(source->modules, 1));
    CU_TRY(module_create(source, where, found));
    source->modules.items[source->modules.count++] = (*found)->base.handle;
    return CUDA_SUCCESS;
}

CUresult library_acquire_module(library *source, context *where, module **found) {
    pthread_mutex_lock(&lock);
    CUresult result = acquire_module_locked(source, where, found);
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult check_library_options(const CUlibraryOption *options, unsigned count) {
    if (count)
        CU_REQUIRE(options);
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE)
            return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                           "the CPU device has no unified functions, and takes no table of them");
        if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            return CU_INVALID("%d is not a library option", (int)options[i]);
    }
    return CUDA_SUCCESS;
}

static CUresult load_library(CUlibrary *handle, image_source source, CUjit_option *jit_names,
                             void **jit_values, unsigned jit_count, const CUlibraryOption *names,
                             unsigned count) {
    HELD library *created = NULL;
    jit_options options;
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    CU_TRY(check_library_options(names, count));
    CU_TRY(jit_read(jit_count, jit_names, jit_values, &options));
    CU_TRY(library_create(source, &options, &created));
    CU_TRY(object_publish(created, NULL));
    CUresult result = publish_functions(&kernel_type, created, NULL, created, &created->kernels);
    if (result == CUDA_SUCCESS)
        *handle = created->base.handle;
    else
        object_withdraw(created);
    return result;
}

CUresult cpu_cuLibraryLoadData(CUlibrary *handle, const void *bytes, CUjit_option *jit_names,
                               void **jit_values, unsigned jit_count, CUlibraryOption *names, void **values,
                               unsigned count) {
    (void)values; /* the one option that is accepted needs no value */
    return load_library(handle, image_or_wrapper(bytes), jit_names, jit_values, jit_count, names, count);
}

CUresult cpu_cuLibraryLoadFromFile(CUlibrary *handle, const char *path, CUjit_option *jit_names,
                                   void **jit_values, unsigned jit_count, CUlibraryOption *names,
                                   void **values, unsigned count) {
    (void)values;
    CU_TRY(device_check_initialised());
    image_source file;
    CUresult result = image_from_file(path, &file);
    if (result == CUDA_SUCCESS)
        result = load_library(handle, file, jit_names, jit_values, jit_count, names, count);
    free(file.owned);
    return result;
}

/* Queued kernels need their variables, in every context that has loaded the library. */
static void drain_contexts(library *self) {
    for (size_t left = SIZE_MAX; left;) {
        pthread_mutex_lock(&lock);
        left = min_size(left, self->modules.count);
        HELD module *instance = left ? object_find(&module_type, self->modules.items[--left]) : NULL;
        pthread_mutex_unlock(&lock);
        if (instance)
            context_drain(instance->base.owner);
    }
}

CUresult cpu_cuLibraryUnload(CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    drain_contexts(named);
    return object_destroy(&library_type, handle);
}

CUresult cpu_cuLibraryGetKernel(CUkernel *found, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(found);
    size_t index;
    CU_TRY(program_find_kernel(&named->program, name, &index));
    *found = named->kernels[index];
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryGetKernelCount(unsigned *count, CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(count);
    *count = named->program.kernels.count;
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryEnumerateKernels(CUkernel *kernels, unsigned capacity, CUlibrary handle) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    return enumerate_functions(named, named->kernels, kernels, capacity);
}

static CUresult acquire_current_module(CUlibrary handle, module **found) {
    HELD library *named = NULL;
    HELD context *current = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_TRY(context_acquire_current(&current));
    return library_acquire_module(named, current, found);
}

CUresult cpu_cuLibraryGetModule(CUmodule *found, CUlibrary handle) {
    HELD module *instance = NULL;
    CU_TRY(acquire_current_module(handle, &instance));
    CU_REQUIRE(found);
    *found = instance->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    HELD module *instance = NULL;
    CU_TRY(acquire_current_module(handle, &instance));
    return find_variable(instance->source, instance->variable_addresses, name, false, address, size);
}

static CUresult place_managed_variables(library *self) {
    uint64_t *addresses = calloc(self->program.variables.count + 1, sizeof *addresses);
    pthread_mutex_lock(&lock);
    CUresult result = addresses ? place_variables(self, NULL, addresses) : CU_NO_MEMORY();
    pthread_mutex_unlock(&lock);
    free(addresses);
    return result;
}

/* This needs no context. But initial values may point to a context's variables, so one is used if there is
 * one. */
CUresult cpu_cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    HELD module *instance = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CUresult result = acquire_current_module(handle, &instance);
    CU_TRY(result == CUDA_ERROR_INVALID_CONTEXT ? place_managed_variables(named) : result);
    return find_variable(named, named->managed_addresses, name, true, address, size);
}

CUresult cpu_cuLibraryGetUnifiedFunction(void **found, CUlibrary handle, const char *name) {
    HELD library *named = NULL;
    CU_TRY(object_acquire(&library_type, handle, &named));
    CU_REQUIRE(found);
    CU_REQUIRE(name);
    return CU_INVALID("the CPU device has no unified functions, so `%.300s` is none", name);
}
