#include "cpu/module.h"

#include "cpu/device.h"
#include "cpu/entry.h"
#include "cpu/program.h"
#include "cpu/region.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    object base;
    ptx_program program;
    void **kernels;
    /* Guarded by `instances_lock`. Handles, since a module may die with its context at any time. */
    LIST_OF(void *) modules;
    bool unloaded;
} library;

typedef struct {
    object base;
    library *source; /* for cuModuleLoadData, one that was never published */
    void **functions;
    uint64_t *variable_addresses;
} module;

static pthread_mutex_t instances_lock = PTHREAD_MUTEX_INITIALIZER;

static void clear_module(void *self) {
    module *cleared = self;
    object_release(cleared->source);
    free(cleared->functions);
    free(cleared->variable_addresses);
}

static void clear_library(void *self) {
    library *cleared = self;
    ptx_program_clear(&cleared->program);
    free(cleared->kernels);
    free(cleared->modules.items);
}

static void retire_library(void *self);

static const object_type module_type = {"module", sizeof(module), CUDA_ERROR_INVALID_HANDLE, NULL,
                                        clear_module};
static const object_type function_type = {"function", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL,
                                          NULL};
static const object_type kernel_type = {"kernel", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL, NULL};
static const object_type library_type = {"library", sizeof(library), CUDA_ERROR_INVALID_HANDLE,
                                         retire_library, clear_library};

static void retire_library(void *self) {
    library *retired = self;
    pthread_mutex_lock(&instances_lock);
    retired->unloaded = true;
    pthread_mutex_unlock(&instances_lock);
    for (size_t i = 0; i < retired->modules.count; i++) {
        HELD module *instance = object_find(&module_type, retired->modules.items[i]);
        if (instance)
            object_withdraw(instance);
    }
}

/* Gives `owner` one object of `type` for each kernel, and an array of their handles. */
static CUresult publish_functions(const object_type *type, const ptx_program *program,
                                  const uint64_t *variable_addresses, void *owner, void ***handles) {
    *handles = calloc(program->kernels.count + 1, sizeof **handles);
    if (!*handles)
        return CU_NO_MEMORY();
    for (size_t i = 0; i < program->kernels.count; i++) {
        HELD function *created = object_create(type);
        if (!created)
            return CU_NO_MEMORY();
        created->index = i;
        created->code = &program->kernels.items[i];
        created->variable_addresses = variable_addresses;
        CU_TRY(object_publish(created, owner));
        (*handles)[i] = created->base.handle;
    }
    return CUDA_SUCCESS;
}

static CUresult fill_module(module *filled) {
    const ptx_program *program = &filled->source->program;
    filled->variable_addresses = calloc(program->variables.count + 1, sizeof *filled->variable_addresses);
    if (!filled->variable_addresses)
        return CU_NO_MEMORY();
    for (size_t i = 0; i < program->variables.count; i++) {
        const ptx_variable *variable = &program->variables.items[i];
        HELD region *memory = NULL;
        CU_TRY(region_allocate(REGION_VARIABLE, variable->size, variable->constant, filled, &memory));
        memset(memory->bytes, 0, variable->size);
        if (variable->initial.count)
            memcpy(memory->bytes, variable->initial.items, variable->initial.count);
        filled->variable_addresses[i] = memory->address;
    }
    return publish_functions(&function_type, program, filled->variable_addresses, filled, &filled->functions);
}

/* Gives a reference even after a failure. */
static CUresult module_create(library *source, context *where, module **created) {
    *created = object_create(&module_type);
    if (!*created)
        return CU_NO_MEMORY();
    (*created)->source = object_retain(source);
    CU_TRY(object_publish(*created, where));
    CUresult result = fill_module(*created);
    if (result != CUDA_SUCCESS)
        object_withdraw(*created);
    return result;
}

static CUresult instance_locked(library *source, context *where, module **instance) {
    if (source->unloaded)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the library was unloaded during the call");
    for (size_t i = source->modules.count; i-- > 0;) {
        HELD module *candidate = object_find(&module_type, source->modules.items[i]);
        if (!candidate) {
            source->modules.items[i] = source->modules.items[--source->modules.count];
        } else if (candidate->base.owner == where) {
            *instance = object_retain(candidate);
            return CUDA_SUCCESS;
        }
    }
    CU_TRY(LIST_RESERVE(source->modules, 1));
    CU_TRY(module_create(source, where, instance));
    source->modules.items[source->modules.count++] = (*instance)->base.handle;
    return CUDA_SUCCESS;
}

/* Loads the kernel's library into the context, the first time. */
static CUresult function_for_kernel(const function *kernel, context *where, void **handle) {
    HELD module *instance = NULL;
    pthread_mutex_lock(&instances_lock);
    CUresult result = instance_locked(kernel->base.owner, where, &instance);
    pthread_mutex_unlock(&instances_lock);
    if (result == CUDA_SUCCESS)
        *handle = instance->functions[kernel->index];
    return result;
}

CUresult function_acquire(void *handle, context *where, function **found) {
    HELD function *kernel = object_find(&kernel_type, handle);
    if (kernel)
        CU_TRY(function_for_kernel(kernel, where, &handle));
    CU_TRY(object_acquire(&function_type, handle, found));
    const module *home = (*found)->base.owner;
    if (home->base.owner != where)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the function and the stream belong to different contexts");
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, CUjit_option *options,
                                void **values) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    HELD library *source = object_create(&library_type);
    if (!source)
        return CU_NO_MEMORY();
    CU_TRY(program_load(image, (jit_options){count, options, values}, &source->program));
    HELD module *created = NULL;
    CU_TRY(module_create(source, current, &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleLoadData(CUmodule *handle, const void *image) {
    return cpu_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

CUresult cpu_cuModuleUnload(CUmodule handle) {
    return object_destroy(&module_type, handle);
}

CUresult cpu_cuModuleGetFunction(CUfunction *found, CUmodule handle, const char *name) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_REQUIRE(found);
    size_t index;
    CU_TRY(program_find_kernel(&named->source->program, name, &index));
    *found = named->functions[index];
    return CUDA_SUCCESS;
}

static CUresult check_library_options(const CUlibraryOption *options, unsigned count) {
    if (count)
        CU_REQUIRE(options);
    for (unsigned i = 0; i < count; i++)
        if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
            return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, "the CPU device does not support library option %d",
                           (int)options[i]);
    return CUDA_SUCCESS;
}

CUresult cpu_cuLibraryLoadData(CUlibrary *handle, const void *image, CUjit_option *jit_names,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options, void **values,
                               unsigned count) {
    (void)values; /* the one option that is accepted needs no value */
    CU_TRY(device_check_initialised());
    CU_REQUIRE(handle);
    CU_TRY(check_library_options(options, count));
    HELD library *created = object_create(&library_type);
    if (!created)
        return CU_NO_MEMORY();
    CU_TRY(program_load(image, (jit_options){jit_count, jit_names, jit_values}, &created->program));
    CU_TRY(object_publish(created, NULL));
    CUresult result = publish_functions(&kernel_type, &created->program, NULL, created, &created->kernels);
    if (result == CUDA_SUCCESS)
        *handle = created->base.handle;
    else
        object_withdraw(created);
    return result;
}

CUresult cpu_cuLibraryUnload(CUlibrary handle) {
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

CUresult cpu_cuKernelGetFunction(CUfunction *found, CUkernel handle) {
    HELD context *current = NULL;
    HELD function *kernel = NULL;
    CU_TRY(context_acquire_current(&current));
    CU_TRY(object_acquire(&kernel_type, handle, &kernel));
    CU_REQUIRE(found);
    void *function_handle;
    CU_TRY(function_for_kernel(kernel, current, &function_handle));
    *found = function_handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuKernelGetParamInfo(CUkernel handle, size_t index, size_t *offset, size_t *size) {
    HELD function *kernel = NULL;
    CU_TRY(object_acquire(&kernel_type, handle, &kernel));
    CU_REQUIRE(offset);
    const ptx_kernel *code = kernel->code;
    if (index >= code->parameters.count)
        return CU_INVALID("kernel %.300s has %zu parameters, so none has index %zu", code->name,
                          code->parameters.count, index);
    *offset = code->parameters.items[index].offset;
    if (size)
        *size = code->parameters.items[index].size;
    return CUDA_SUCCESS;
}
