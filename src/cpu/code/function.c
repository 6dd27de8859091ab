#include "cpu/code/function.h"

#include <stdlib.h>
#include <string.h>

static void clear_function(void *self) {
    object_release(((function *)self)->kernel);
}

const object_type function_type = {"function", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL,
                                   clear_function};
const object_type kernel_type = {"kernel", sizeof(function), CUDA_ERROR_INVALID_HANDLE, NULL, NULL};

/* Lazy loading saves nothing here, but programs can query the mode, and NVIDIA's driver reads this variable.
 */
bool functions_load_eagerly(void) {
    const char *mode = getenv("CUDA_MODULE_LOADING");
    return mode && strcmp(mode, "EAGER") == 0;
}

static CUresult publish_all(const object_type *type, const ptx_program *program,
                            const uint64_t *variable_addresses, void *const *kernels, void *owner,
                            void ***handles) {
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
        created->loaded = functions_load_eagerly();
        if (kernels)
            created->kernel = object_find(&kernel_type, kernels[i]);
        CU_TRY(object_publish(created, owner));
        (*handles)[i] = created->base.handle;
    }
    return CUDA_SUCCESS;
}

CUresult kernels_publish(const ptx_program *program, void *owner, void ***handles) {
    return publish_all(&kernel_type, program, NULL, NULL, owner, handles);
}

CUresult functions_publish(const ptx_program *program, const uint64_t *variable_addresses,
                           void *const *kernels, void *owner, void ***handles) {
    return publish_all(&function_type, program, variable_addresses, kernels, owner, handles);
}

CUresult functions_enumerate(const ptx_program *program, void *const *handles, void *out, unsigned capacity) {
    CU_REQUIRE(out);
    memcpy(out, handles, min_size(capacity, program->kernels.count) * sizeof *handles);
    return CUDA_SUCCESS;
}
