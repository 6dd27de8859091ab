/* A parsed image, which belongs to no context. A library shares one with its modules, and cuModuleLoad makes
 * one for a single module. */
#ifndef CUPRIC_CPU_CODE_LOADED_IMAGE_H
#define CUPRIC_CPU_CODE_LOADED_IMAGE_H

#include "cpu/code/image_source.h"
#include "cpu/code/jit.h"
#include "cpu/device/device.h"
#include "cpu/process/object.h"

/* It is counted by references, and has no handle. */
typedef struct {
    object base;
    ptx_program program;
    uint64_t *managed_addresses; /* by a variable's index, or 0; all of the image's modules share them */
} loaded_image;

/* Gives a reference even after a failure. */
CUresult loaded_image_create(image_source source, const jit_options *options, loaded_image **created);

/* Fills in each variable's address, and allocates and initialises all but the managed ones that exist
 * already. `managed_owner` gets the managed ones, and `owner` the others; if it is null, those are left out.
 * The caller keeps other threads from doing this to the same image. */
CUresult loaded_image_place_variables(loaded_image *self, device *on, void *managed_owner, void *owner,
                                      uint64_t *addresses);

/* Looks a variable up by name, for the entry points that do. Either output may be null. */
CUresult loaded_image_find_variable(const loaded_image *self, const uint64_t *addresses, const char *name,
                                    bool only_managed, CUdeviceptr *address, size_t *size);

#endif
