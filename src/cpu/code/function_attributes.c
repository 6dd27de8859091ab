#include "cpu/code/function_attributes.h"

#include "cpu/device/limits.h"

#include <string.h>

#define IS_SET (UINT64_C(1) << 32)
#define ATTRIBUTE(name) CU_FUNC_ATTRIBUTE_##name

/* The API description also has the attributes of later releases. */
enum { LAST_ATTRIBUTE = ATTRIBUTE(CLUSTER_SCHEDULING_POLICY_PREFERENCE) };

/* The registers are split among four schedulers, and a warp gets them in units of 256. */
unsigned function_warps_by_registers(const function *self) {
    enum { SCHEDULERS = 4, UNIT = 256 };
    size_t for_a_warp = round_up((size_t)self->code->machine_registers * PTX_WARP_SIZE, UNIT);
    return MULTIPROCESSOR_REGISTERS / SCHEDULERS / for_a_warp * SCHEDULERS;
}

static size_t max_threads(const function *self) {
    const uint32_t *required = self->code->required_block;
    size_t most =
        min_size(self->code->max_threads, (size_t)function_warps_by_registers(self) * PTX_WARP_SIZE);
    return required[0] ? min_size(most, (size_t)required[0] * required[1] * required[2]) : most;
}

static size_t compiled_attribute(const function *self, int which) {
    const ptx_kernel *code = self->code;
    switch (which) {
    case ATTRIBUTE(MAX_THREADS_PER_BLOCK):
        return max_threads(self);
    case ATTRIBUTE(SHARED_SIZE_BYTES):
        return code->shared_bytes;
    case ATTRIBUTE(CONST_SIZE_BYTES):
        return self->program->constant_bytes;
    case ATTRIBUTE(LOCAL_SIZE_BYTES):
        return code->local_bytes;
    case ATTRIBUTE(NUM_REGS):
        return code->machine_registers;
    case ATTRIBUTE(PTX_VERSION):
        return self->program->units.items[code->unit].architecture;
    case ATTRIBUTE(BINARY_VERSION):
        return PTX_ARCHITECTURE;
    case ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES):
        return PTX_MAX_SHARED_BYTES - min_size(code->shared_bytes, PTX_MAX_SHARED_BYTES);
    case ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT):
        return CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case ATTRIBUTE(CLUSTER_SIZE_MUST_BE_SET):
        return code->needs_cluster;
    case ATTRIBUTE(REQUIRED_CLUSTER_WIDTH):
    case ATTRIBUTE(REQUIRED_CLUSTER_HEIGHT):
    case ATTRIBUTE(REQUIRED_CLUSTER_DEPTH):
        return code->required_cluster[which - ATTRIBUTE(REQUIRED_CLUSTER_WIDTH)];
    default:
        return 0;
    }
}

int function_attribute(const function *self, int which) {
    uint64_t setting = self->settings[which];
    if (!setting && self->kernel)
        setting = self->kernel->settings[which];
    return (int)(setting ? setting : compiled_attribute(self, which));
}

unsigned function_cluster_limit(const function *self) {
    unsigned most = function_attribute(self, ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED))
                        ? MAX_CLUSTER_BLOCKS
                        : PORTABLE_CLUSTER_BLOCKS;
    return self->code->max_cluster_blocks ? min_size(most, self->code->max_cluster_blocks) : most;
}

#define BAD_CLUSTER(...) CU_FAIL(CUDA_ERROR_INVALID_CLUSTER_SIZE, __VA_ARGS__)

CUresult function_choose_cluster(const function *self, const uint32_t asked[3], uint32_t cluster[3]) {
    uint32_t required[3];
    for (unsigned axis = 0; axis < 3; axis++)
        required[axis] = function_attribute(self, ATTRIBUTE(REQUIRED_CLUSTER_WIDTH) + axis);
    bool is_asked = asked[0] || asked[1] || asked[2], is_required = required[0] || required[1] || required[2];
    if (is_asked && is_required && memcmp(asked, required, sizeof required) != 0)
        return BAD_CLUSTER("the kernel requires a cluster of (%u,%u,%u)", required[0], required[1],
                           required[2]);
    memcpy(cluster, is_asked ? asked : required, sizeof required);
    if (!is_asked && !is_required)
        return CUDA_SUCCESS;
    double blocks = (double)cluster[0] * cluster[1] * cluster[2];
    if (blocks < 1 || blocks > function_cluster_limit(self))
        return BAD_CLUSTER("the cluster is (%u,%u,%u), and this kernel's may have from 1 to %u blocks",
                           cluster[0], cluster[1], cluster[2], function_cluster_limit(self));
    return CUDA_SUCCESS;
}

CUresult function_check_no_cluster_needed(const function *self) {
    return self->code->needs_cluster ? BAD_CLUSTER("the kernel needs a cluster, and none is given")
                                     : CUDA_SUCCESS;
}

CUresult function_get_attribute(const function *self, CUfunction_attribute which, int *value) {
    CU_REQUIRE(value);
    if ((unsigned)which > LAST_ATTRIBUTE)
        return CU_INVALID("%d is not a function attribute", (int)which);
    *value = function_attribute(self, which);
    return CUDA_SUCCESS;
}

static CUresult set_within(function *self, int which, const char *what, int value, int least, int most) {
    if (value < least || value > most)
        return CU_INVALID("%s is %d, and must be from %d to %d", what, value, least, most);
    self->settings[which] = IS_SET | (uint32_t)value;
    return CUDA_SUCCESS;
}

CUresult function_set_attribute(function *self, CUfunction_attribute which, int value) {
    switch (which) {
    case ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES):
        return set_within(self, which, "the size of dynamic shared memory", value, 0,
                          MAX_SHARED_OPT_IN - self->code->shared_bytes);
    case ATTRIBUTE(PREFERRED_SHARED_MEMORY_CARVEOUT):
        return set_within(self, which, "the carveout", value, CU_SHAREDMEM_CARVEOUT_DEFAULT,
                          CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
    case ATTRIBUTE(REQUIRED_CLUSTER_WIDTH):
    case ATTRIBUTE(REQUIRED_CLUSTER_HEIGHT):
    case ATTRIBUTE(REQUIRED_CLUSTER_DEPTH):
        if (self->code->required_cluster[0])
            return CU_INVALID("the kernel was compiled for one size of cluster");
        return set_within(self, which, "the cluster's extent", value, 0, INT32_MAX);
    case ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED):
        return set_within(self, which, "the flag", value != 0, 0, 1);
    case ATTRIBUTE(CLUSTER_SCHEDULING_POLICY_PREFERENCE):
        return set_within(self, which, "the policy", value, 0, CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
    default:
        return CU_INVALID("%d is not a function attribute that can be set", (int)which);
    }
}

CUresult function_set_cache_config(function *self, CUfunc_cache config) {
    return set_within(self, SETTING_CACHE, "the cache configuration", config, 0, CU_FUNC_CACHE_PREFER_EQUAL);
}
