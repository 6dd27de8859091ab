#include "cpu/code/occupancy.h"

#include "cpu/api/entry.h"
#include "cpu/code/function_attributes.h"
#include "cpu/device/device.h"

#include <string.h>

enum { SHARED_UNIT = 128 };

static size_t attribute(const function *self, CUfunction_attribute which) {
    return function_attribute(self, which);
}

/* Shared memory and the L1 cache are one store, which can be split in these ways. */
static size_t carveout_holding(size_t bytes) {
    static const size_t kibibytes[] = {0, 8, 16, 32, 64, 100, 132, 164, 196};
    for (size_t i = 0; i < COUNT_OF(kibibytes); i++)
        if (bytes <= kibibytes[i] * KIB)
            return kibibytes[i] * KIB;
    return MULTIPROCESSOR_SHARED_BYTES;
}

static size_t preferred_shared_bytes(const function *self) {
    static const int by_cache[] = {[CU_FUNC_CACHE_PREFER_NONE] = 100,
                                   [CU_FUNC_CACHE_PREFER_SHARED] = 100,
                                   [CU_FUNC_CACHE_PREFER_L1] = 0,
                                   [CU_FUNC_CACHE_PREFER_EQUAL] = 50};
    int percent = function_attribute(self, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    if (percent == CU_SHAREDMEM_CARVEOUT_DEFAULT)
        percent = by_cache[function_attribute(self, SETTING_CACHE)];
    return (size_t)MULTIPROCESSOR_SHARED_BYTES * percent / 100;
}

unsigned occupancy_blocks(const function *self, size_t threads, size_t dynamic_shared_bytes) {
    if (threads > PTX_MAX_BLOCK_THREADS ||
        dynamic_shared_bytes > attribute(self, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
        return 0;
    size_t warps = round_up(threads, PTX_WARP_SIZE) / PTX_WARP_SIZE;
    size_t by_warps = min_size(PTX_MULTIPROCESSOR_WARPS, function_warps_by_registers(self)) / warps;
    size_t shared =
        round_up(RESERVED_SHARED_BYTES + self->code->shared_bytes + dynamic_shared_bytes, SHARED_UNIT);
    size_t by_shared = carveout_holding(max_size(preferred_shared_bytes(self), shared)) / shared;
    return min_size(MULTIPROCESSOR_BLOCKS, min_size(by_warps, by_shared));
}

static CUresult acquire_with_context(CUfunction handle, function **found) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    return function_acquire_anywhere(handle, found);
}

static CUresult check_flags(unsigned flags) {
    return flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE ? CU_INVALID("unknown flags 0x%x", flags)
                                                         : CUDA_SUCCESS;
}

static CUresult check_positive(const char *what, int value) {
    return value > 0 ? CUDA_SUCCESS : CU_INVALID("%s is %d, and must be positive", what, value);
}

CUresult cpu_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle, int threads,
                                                                  size_t shared_bytes, unsigned flags) {
    HELD function *named = NULL;
    CU_TRY(acquire_with_context(handle, &named));
    CU_REQUIRE(blocks);
    CU_TRY(check_flags(flags));
    CU_TRY(check_positive("the block's size", threads));
    *blocks = occupancy_blocks(named, threads, shared_bytes);
    return CUDA_SUCCESS;
}

CUresult cpu_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                         size_t shared_bytes) {
    return cpu_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, shared_bytes, 0);
}

/* Of the sizes that keep most threads busy, the largest wins. */
CUresult cpu_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                       CUoccupancyB2DSize shared_for, size_t shared_bytes,
                                                       int limit, unsigned flags) {
    HELD function *named = NULL;
    CU_TRY(acquire_with_context(handle, &named));
    CU_REQUIRE(grid);
    CU_REQUIRE(block);
    CU_TRY(check_flags(flags));
    if (limit < 0)
        return CU_INVALID("the limit on the block's size is %d", limit);
    size_t most =
        min_size(limit ? limit : INT32_MAX, attribute(named, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    size_t best = 0;
    *grid = *block = 0;
    for (size_t whole = round_up(most, PTX_WARP_SIZE); whole && best < MULTIPROCESSOR_THREADS;
         whole -= PTX_WARP_SIZE) {
        size_t threads = min_size(whole, most);
        size_t blocks = occupancy_blocks(named, threads, shared_for ? shared_for(threads) : shared_bytes);
        if (blocks * threads > best) {
            best = blocks * threads;
            *block = threads;
            *grid = blocks * device_cores();
        }
    }
    return CUDA_SUCCESS;
}

CUresult cpu_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle,
                                              CUoccupancyB2DSize shared_for, size_t shared_bytes, int limit) {
    return cpu_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, shared_for, shared_bytes, limit,
                                                         0);
}

CUresult cpu_cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks,
                                                     int threads) {
    HELD function *named = NULL;
    CU_TRY(acquire_with_context(handle, &named));
    CU_REQUIRE(bytes);
    CU_TRY(check_positive("the number of blocks", blocks));
    CU_TRY(check_positive("the block's size", threads));
    unsigned fitting = occupancy_blocks(named, threads, 0);
    if ((unsigned)blocks > fitting)
        return CU_INVALID("a multiprocessor holds %u such blocks, not %d", fitting, blocks);
    /* A driver does not set the reserved bytes aside here, so a launch with this much may fit fewer blocks.
     */
    size_t all = blocks == 1 ? MULTIPROCESSOR_SHARED_BYTES
                             : carveout_holding(max_size(preferred_shared_bytes(named), 1));
    size_t share = all / blocks / SHARED_UNIT * SHARED_UNIT;
    *bytes = min_size(share - named->code->shared_bytes,
                      attribute(named, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
    return CUDA_SUCCESS;
}

static CUresult blocks_for_config(const function *self, const CUlaunchConfig *config, unsigned *blocks) {
    CU_REQUIRE(config);
    double threads = (double)config->blockDimX * config->blockDimY * config->blockDimZ;
    if (threads < 1)
        return CU_INVALID("the block has no threads");
    *blocks =
        threads > PTX_MAX_BLOCK_THREADS ? 0 : occupancy_blocks(self, (size_t)threads, config->sharedMemBytes);
    return CUDA_SUCCESS;
}

CUresult cpu_cuOccupancyMaxPotentialClusterSize(int *size, CUfunction handle, const CUlaunchConfig *config) {
    HELD function *named = NULL;
    unsigned blocks;
    CU_REQUIRE(handle);
    CU_TRY(acquire_with_context(handle, &named));
    CU_REQUIRE(size);
    CU_TRY(blocks_for_config(named, config, &blocks));
    *size = blocks ? function_cluster_limit(named) : 0; /* even if it requires a smaller one */
    return CUDA_SUCCESS;
}

CUresult cpu_cuOccupancyMaxActiveClusters(int *count, CUfunction handle, const CUlaunchConfig *config) {
    HELD function *named = NULL;
    unsigned blocks;
    CU_REQUIRE(handle);
    CU_TRY(acquire_with_context(handle, &named));
    CU_REQUIRE(count);
    CU_TRY(blocks_for_config(named, config, &blocks));
    if (config->numAttrs)
        CU_REQUIRE(config->attrs);
    uint32_t asked[3] = {0}, cluster[3];
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(asked, &config->attrs[i].value.clusterDim, sizeof asked);
    *count = 0;
    if ((double)asked[0] * asked[1] * asked[2] > function_cluster_limit(named))
        return CUDA_SUCCESS;
    CU_TRY(function_settle_cluster(named, asked, cluster));
    if (!cluster[0])
        CU_TRY(function_check_no_cluster_needed(named));
    /* A cluster's blocks may share cores, so one runs however few there are. */
    size_t size = max_size((size_t)cluster[0] * cluster[1] * cluster[2], 1);
    *count = blocks ? max_size(blocks * device_cores() / size, 1) : 0;
    return CUDA_SUCCESS;
}
