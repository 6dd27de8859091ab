#include "cpu/code/module.h"

#include "cpu/code/function.h"

#include <stdlib.h>

static void clear_module(void *self) {
    module *cleared = self;
    object_release(cleared->source);
    free(cleared->functions);
    free(cleared->variable_addresses);
}

const object_type module_type = {"module", sizeof(module), CUDA_ERROR_INVALID_HANDLE, NULL, clear_module};

static CUresult populate(module *self, const module_parent *parent, device *on) {
    const ptx_program *program = &self->source->program;
    self->variable_addresses = calloc(program->variables.count + 1, sizeof(uint64_t));
    if (!self->variable_addresses)
        return CU_NO_MEMORY();
    CU_TRY(loaded_image_place_variables(self->source, on, parent ? parent->managed_owner : self, self,
                                        self->variable_addresses));
    return functions_publish(program, self->variable_addresses, parent ? parent->kernels : NULL, self,
                             &self->functions);
}

CUresult module_create(loaded_image *source, const module_parent *parent, context *ctx, module **created) {
    *created = object_create(&module_type);
    if (!*created)
        return CU_NO_MEMORY();
    (*created)->source = object_retain(source);
    (*created)->belongs_to_library = parent != NULL;
    CU_TRY(object_publish(*created, ctx));
    CUresult result = populate(*created, parent, ctx->device);
    if (result != CUDA_SUCCESS)
        object_withdraw(*created);
    return result;
}
