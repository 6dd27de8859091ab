#include "cpu/code/library.h"

#include "cpu/code/function.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void clear_library(void *self) {
    library *cleared = self;
    object_release(cleared->source);
    free(cleared->kernels);
    free(cleared->modules.items);
}

static void withdraw_library(void *self) {
    library *withdrawn = self;
    pthread_mutex_lock(&lock);
    withdrawn->unloaded = true;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < withdrawn->modules.count; i++) {
        HELD module *instance = object_find(&module_type, withdrawn->modules.items[i]);
        if (instance)
            object_withdraw(instance);
    }
}

const object_type library_type = {"library", sizeof(library), CUDA_ERROR_INVALID_HANDLE, withdraw_library,
                                  clear_library};

CUresult library_create(loaded_image *source, CUlibrary *handle) {
    HELD library *created = object_create(&library_type);
    if (!created)
        return CU_NO_MEMORY();
    created->source = object_retain(source);
    CU_TRY(object_publish(created, NULL));
    CUresult result = kernels_publish(&source->program, created, &created->kernels);
    if (result == CUDA_SUCCESS)
        *handle = created->base.handle;
    else
        object_withdraw(created);
    return result;
}

static CUresult acquire_module_locked(library *self, context *ctx, module **found) {
    if (self->unloaded)
        return CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the library was unloaded during the call");
    for (size_t i = self->modules.count; i-- > 0;) {
        HELD module *candidate = object_find(&module_type, self->modules.items[i]);
        if (!candidate) {
            self->modules.items[i] = self->modules.items[--self->modules.count];
        } else if (candidate->base.owner == ctx) {
            *found = object_retain(candidate);
            return CUDA_SUCCESS;
        }
    }
    CU_TRY_ALLOCATE(LIST_RESERVE(self->modules, 1));
    CU_TRY(module_create(self->source, &(module_parent){self, self->kernels}, ctx, found));
    self->modules.items[self->modules.count++] = (*found)->base.handle;
    return CUDA_SUCCESS;
}

CUresult library_acquire_module(library *self, context *ctx, module **found) {
    pthread_mutex_lock(&lock);
    CUresult result = acquire_module_locked(self, ctx, found);
    pthread_mutex_unlock(&lock);
    return result;
}

void library_visit_contexts(library *self, void (*visit)(context *ctx)) {
    for (size_t left = SIZE_MAX; left;) {
        pthread_mutex_lock(&lock);
        left = min_size(left, self->modules.count);
        HELD module *instance = left ? object_find(&module_type, self->modules.items[--left]) : NULL;
        pthread_mutex_unlock(&lock);
        if (instance)
            visit(instance->base.owner);
    }
}

CUresult library_place_managed_variables(library *self) {
    uint64_t *addresses = calloc(self->source->program.variables.count + 1, sizeof *addresses);
    if (!addresses)
        return CU_NO_MEMORY();
    pthread_mutex_lock(&lock);
    CUresult result = loaded_image_place_variables(self->source, device_default(), self, NULL, addresses);
    pthread_mutex_unlock(&lock);
    free(addresses);
    return result;
}
