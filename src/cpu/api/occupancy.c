/* The occupancy calculator. */
#include "cpu/code/occupancy.h"
#include "cpu/api/entry.h"
#include "cpu/code/function.h"
#include "cpu/code/function_attributes.h"
#include "cpu/code/function_resolve.h"
#include "cpu/device/context.h"
#include "ptx/ptx.h"

#include <string.h>

static CUresult acquire_with_context(CUfunction handle, function **found) {
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    return function_resolve_anywhere(handle, found);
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
    int blocks;
    occupancy_best_block(named, shared_for, shared_bytes, limit ? limit : INT32_MAX, block, &blocks);
    *grid = blocks * function_context(named)->device->cores;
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
    *bytes = occupancy_shared_bytes(named, blocks);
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
    *size = blocks ? function_cluster_limit(named) : 0; /* even if the kernel requires a smaller cluster */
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
    CU_TRY(function_choose_cluster(named, asked, cluster));
    if (!cluster[0])
        CU_TRY(function_check_no_cluster_needed(named));
    /* A cluster's blocks may share cores, so one cluster can always run, however few cores there are. */
    size_t size = max_size((size_t)cluster[0] * cluster[1] * cluster[2], 1);
    *count = blocks ? max_size(blocks * function_context(named)->device->cores / size, 1) : 0;
    return CUDA_SUCCESS;
}
