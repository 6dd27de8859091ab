#include "cpu/api/entry.h"
#include "cpu/code/library.h"
#include "cpu/device/device.h"
#include "cpu/graph/capture.h"
#include "cpu/memory/address_space.h"

#include <stdlib.h>
#include <string.h>

static void clear_module(void *self) {
    module *cleared = self;
    object_release(cleared->source);
    free(cleared->functions);
    free(cleared->variable_addresses);
}

static void clear_function(void *self) {
    object_release(((function *)self)->kernel);
}

const object_type module_type = {"module", sizeof(module), CUDA_ERROR_INVALID_HANDLE, NULL, clear_module};
const object_type function_type = {"function", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL,
                                   clear_function};

/* Nothing is saved by loading late here, but programs can ask, and a GPU's driver reads this variable. */
static bool loads_eagerly(void) {
    const char *mode = getenv("CUDA_MODULE_LOADING");
    return mode && strcmp(mode, "EAGER") == 0;
}

CUresult publish_functions(const object_type *type, const library *source, const uint64_t *variable_addresses,
                           void *owner, void ***handles) {
    const ptx_program *program = &source->program;
    *handles = calloc(program->kernels.count + 1, sizeof **handles);
    if (!*handles)
        return CU_NO_MEMORY();
    for (size_t i = 0; i < program->kernels.count; i++) {
        HELD function *created = object_create(type);
        if (!created)
            return CU_NO_MEMORY();
        created->index = i;
        created->program = program;
        created->code = program->kernels.items[i];
        created->variable_addresses = variable_addresses;
        created->loaded = loads_eagerly();
        if (type == &function_type && source->kernels)
            created->kernel = object_find(&kernel_type, source->kernels[i]);
        CU_TRY(object_publish(created, owner));
        (*handles)[i] = created->base.handle;
    }
    return CUDA_SUCCESS;
}

static CUresult initialise_variable(const ptx_program *program, size_t index, const uint64_t *addresses) {
    HELD region *memory = region_find(addresses[index]);
    if (!memory)
        return CU_FAIL(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed during the call");
    ptx_initialise(program, &program->variables.items[index], addresses, memory->bytes);
    return CUDA_SUCCESS;
}

/* An initial value may be the address of any variable, so all get their memory first. */
CUresult place_variables(library *source, module *home, uint64_t *addresses) {
    const ptx_program *program = &source->program;
    FREED LIST_OF(size_t) placed = {0};
    for (size_t i = 0; i < program->variables.count; i++) {
        const ptx_variable *variable = &program->variables.items[i];
        if ((addresses[i] = source->managed_addresses[i]) != 0 || !variable->strength || variable->shared ||
            !(home || variable->managed))
            continue;
        HELD region *memory = NULL;
        void *owner = variable->managed && source->kernels ? (void *)source : home;
        CU_TRY(region_allocate(variable->managed ? REGION_MANAGED : REGION_VARIABLE, variable->size,
                               variable->constant, owner, &memory));
        CU_TRY_ALLOCATE(APPEND(placed, i));
        addresses[i] = memory->address;
    }
    for (size_t i = 0; i < placed.count; i++) {
        size_t index = placed.items[i];
        CU_TRY(initialise_variable(program, index, addresses));
        if (program->variables.items[index].managed)
            source->managed_addresses[index] = addresses[index];
    }
    return CUDA_SUCCESS;
}

static CUresult fill_module(module *self) {
    self->variable_addresses = calloc(self->source->program.variables.count + 1, sizeof(uint64_t));
    if (!self->variable_addresses)
        return CU_NO_MEMORY();
    CU_TRY(place_variables(self->source, self, self->variable_addresses));
    return publish_functions(&function_type, self->source, self->variable_addresses, self, &self->functions);
}

CUresult module_create(library *source, context *where, module **created) {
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

static CUresult load_module(CUmodule *handle, image_source bytes, unsigned count, CUjit_option *names,
                            void **values) {
    HELD context *current = NULL;
    HELD library *source = NULL;
    HELD module *created = NULL;
    jit_options options;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    CU_TRY(jit_read(count, names, values, &options));
    CU_TRY(library_create(bytes, &options, &source));
    CU_TRY(module_create(source, current, &created));
    *handle = created->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleLoadDataEx(CUmodule *handle, const void *bytes, unsigned count, CUjit_option *names,
                                void **values) {
    return load_module(handle, image_in_memory(bytes), count, names, values);
}

CUresult cpu_cuModuleLoadData(CUmodule *handle, const void *bytes) {
    return cpu_cuModuleLoadDataEx(handle, bytes, 0, NULL, NULL);
}

CUresult cpu_cuModuleLoadFatBinary(CUmodule *handle, const void *bytes) {
    return cpu_cuModuleLoadData(handle, bytes);
}

CUresult cpu_cuModuleLoad(CUmodule *handle, const char *path) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    image_source file;
    CUresult result = image_from_file(path, &file);
    if (result == CUDA_SUCCESS)
        result = load_module(handle, file, 0, NULL, NULL);
    free(file.owned);
    return result;
}

CUresult cpu_cuModuleUnload(CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_TRY(capture_guard_unsafe_call());
    if (named->source->kernels)
        return CU_FAIL(CUDA_ERROR_NOT_PERMITTED, "the module belongs to a library: unload that instead");
    /* Queued kernels need their variables. */
    context_drain(named->base.owner);
    return object_destroy(&module_type, handle);
}

CUresult cpu_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    CU_TRY(device_check_initialised());
    CU_REQUIRE(mode);
    *mode = loads_eagerly() ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleGetFunction(CUfunction *found, CUmodule handle, const char *name) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_REQUIRE(found);
    size_t index;
    CU_TRY(program_find_kernel(&named->source->program, name, &index));
    *found = named->functions[index];
    return cpu_cuFuncLoad(*found);
}

CUresult cpu_cuModuleGetFunctionCount(unsigned *count, CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    CU_REQUIRE(count);
    *count = named->source->program.kernels.count;
    return CUDA_SUCCESS;
}

CUresult enumerate_functions(const library *source, void *const *handles, void *out, unsigned capacity) {
    CU_REQUIRE(out);
    memcpy(out, handles, min_size(capacity, source->program.kernels.count) * sizeof *handles);
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleEnumerateFunctions(CUfunction *functions, unsigned capacity, CUmodule handle) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    return enumerate_functions(named->source, named->functions, functions, capacity);
}

CUresult find_variable(const library *source, const uint64_t *addresses, const char *name, bool only_managed,
                       CUdeviceptr *address, size_t *size) {
    if (!address && !size)
        return CU_INVALID("there is nowhere to put either the address or the size");
    size_t index;
    CU_TRY(program_find_variable(&source->program, name, &index));
    const ptx_variable *variable = &source->program.variables.items[index];
    if (only_managed && !variable->managed)
        return CU_FAIL(CUDA_ERROR_NOT_FOUND, "variable `%.300s` is not managed", name);
    if (address)
        *address = addresses[index];
    if (size)
        *size = variable->size;
    return CUDA_SUCCESS;
}

CUresult cpu_cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    HELD module *named = NULL;
    CU_TRY(object_acquire(&module_type, handle, &named));
    return find_variable(named->source, named->variable_addresses, name, false, address, size);
}
