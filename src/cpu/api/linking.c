/* The driver's linker. */
#include "cpu/api/entry.h"
#include "cpu/code/image_source.h"
#include "cpu/code/jit.h"
#include "cpu/code/linker.h"
#include "cpu/device/context.h"

#include <stdlib.h>

CUresult cpu_cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *handle) {
    HELD context *current = NULL;
    jit_options options;
    CU_TRY(context_acquire_current(&current));
    CU_REQUIRE(handle);
    CU_TRY(jit_read(count, names, values, &options));
    return linker_create(&options, handle);
}

CUresult cpu_cuLinkDestroy(CUlinkState handle) {
    return object_destroy(&linker_type, handle);
}

CUresult cpu_cuLinkAddData(CUlinkState handle, CUjitInputType type, void *bytes, size_t size,
                           const char *name, unsigned count, CUjit_option *names, void **values) {
    HELD linker *self = NULL;
    jit_options options;
    CU_TRY(object_acquire(&linker_type, handle, &self));
    CU_REQUIRE(bytes);
    CU_TRY(jit_read(count, names, values, &options));
    if (!size)
        return CU_INVALID("the input is empty");
    return jit_report(&options, linker_add(self, type, bytes, size, name), NULL);
}

CUresult cpu_cuLinkAddFile(CUlinkState handle, CUjitInputType type, const char *path, unsigned count,
                           CUjit_option *names, void **values) {
    HELD linker *self = NULL;
    CU_TRY(object_acquire(&linker_type, handle, &self));
    image_source file;
    CUresult result = image_from_file(path, &file);
    if (result == CUDA_SUCCESS)
        result = cpu_cuLinkAddData(handle, type, file.owned, file.size, path, count, names, values);
    free(file.owned);
    return result;
}

CUresult cpu_cuLinkComplete(CUlinkState handle, void **cubin, size_t *size) {
    HELD linker *self = NULL;
    CU_TRY(object_acquire(&linker_type, handle, &self));
    CU_REQUIRE(cubin);
    return linker_complete(self, cubin, size ? size : &(size_t){0});
}
