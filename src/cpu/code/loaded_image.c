#include "cpu/code/loaded_image.h"

#include "cpu/code/program.h"
#include "cpu/memory/address_space.h"
#include "cpu/memory/region.h"

#include <stdlib.h>

static void clear_loaded_image(void *self) {
    loaded_image *cleared = self;
    ptx_program_clear(&cleared->program);
    free(cleared->managed_addresses);
}

static const object_type loaded_image_type = {
    .name = "image", .size = sizeof(loaded_image), .clear = clear_loaded_image};

CUresult loaded_image_create(image_source source, const jit_options *options, loaded_image **created) {
    loaded_image *self = *created = object_create(&loaded_image_type);
    if (!self)
        return CU_NO_MEMORY();
    CU_TRY(program_load(source, options, &self->program));
    self->managed_addresses = calloc(self->program.variables.count + 1, sizeof *self->managed_addresses);
    return self->managed_addresses ? CUDA_SUCCESS : CU_NO_MEMORY();
}

static CUresult initialise_variable(const ptx_program *program, size_t index, const uint64_t *addresses) {
    HELD region *memory = address_space_find(addresses[index]);
    if (!memory)
        return CU_FAIL(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed during the call");
    ptx_initialise(program, &program->variables.items[index], addresses, memory->bytes);
    return CUDA_SUCCESS;
}

/* An initial value may be the address of any variable, so all get their memory first. */
CUresult loaded_image_place_variables(loaded_image *self, device *on, void *managed_owner, void *owner,
                                      uint64_t *addresses) {
    const ptx_program *program = &self->program;
    FREED LIST_OF(size_t) placed = {0};
    for (size_t i = 0; i < program->variables.count; i++) {
        const ptx_variable *variable = &program->variables.items[i];
        if ((addresses[i] = self->managed_addresses[i]) != 0 || !variable->strength || variable->shared ||
            !(owner || variable->managed))
            continue;
        HELD region *memory = NULL;
        CU_TRY(address_space_allocate(on, variable->managed ? REGION_MANAGED : REGION_VARIABLE,
                                      variable->size, variable->constant,
                                      variable->managed ? managed_owner : owner, &memory));
        CU_TRY_ALLOCATE(APPEND(placed, i));
        addresses[i] = memory->address;
    }
    for (size_t i = 0; i < placed.count; i++) {
        size_t index = placed.items[i];
        CU_TRY(initialise_variable(program, index, addresses));
        if (program->variables.items[index].managed)
            self->managed_addresses[index] = addresses[index];
    }
    return CUDA_SUCCESS;
}

CUresult loaded_image_find_variable(const loaded_image *self, const uint64_t *addresses, const char *name,
                                    bool only_managed, CUdeviceptr *address, size_t *size) {
    if (!address && !size)
        return CU_INVALID("there is nowhere to put either the address or the size");
    size_t index;
    CU_TRY(program_find_variable(&self->program, name, &index));
    const ptx_variable *variable = &self->program.variables.items[index];
    if (only_managed && !variable->managed)
        return CU_FAIL(CUDA_ERROR_NOT_FOUND, "variable `%.300s` is not managed", name);
    if (address)
        *address = addresses[index];
    if (size)
        *size = variable->size;
    return CUDA_SUCCESS;
}
