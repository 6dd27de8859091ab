#include "core/objects.h"

/* The driver takes a CUkernel for a CUfunction, and uses the current context. */
static cupric_status check(const cupric_kernel *kernel, size_t shared_bytes) {
    REQUIRE(kernel);
    TRY(check_shared_bytes(shared_bytes));
    CUcontext context;
    return stream_find_context(cupric_stream_default(), NULL, &context);
}

cupric_status cupric_occupancy_blocks(cupric_kernel *kernel, int threads, size_t shared_bytes, int *blocks) {
    REQUIRE(blocks);
    TRY(check(kernel, shared_bytes));
    return call_cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (CUfunction)kernel->handle, threads,
                                                            shared_bytes);
}

cupric_status cupric_occupancy_best_block(cupric_kernel *kernel, size_t shared_bytes,
                                          size_t (*shared_for)(int threads), int limit, int *grid,
                                          int *threads) {
    REQUIRE(grid);
    REQUIRE(threads);
    TRY(check(kernel, shared_bytes));
    return call_cuOccupancyMaxPotentialBlockSize(grid, threads, (CUfunction)kernel->handle, shared_for,
                                                 shared_bytes, limit);
}

cupric_status cupric_occupancy_shared_bytes(cupric_kernel *kernel, int blocks, int threads,
                                            size_t *shared_bytes) {
    REQUIRE(shared_bytes);
    TRY(check(kernel, 0));
    return call_cuOccupancyAvailableDynamicSMemPerBlock(shared_bytes, (CUfunction)kernel->handle, blocks,
                                                        threads);
}

static cupric_status ask_about_clusters(cupric_status (*question)(int *, CUfunction, const CUlaunchConfig *),
                                        const cupric_kernel *kernel, const cupric_launch_config *config,
                                        const cupric_stream *stream, int *answer) {
    REQUIRE(kernel);
    REQUIRE(config);
    REQUIRE(stream);
    REQUIRE(answer);
    driver_launch converted;
    TRY(launch_for_driver(config, kernel, stream, &converted));
    RETURN_ON_STREAM(stream, question(answer, (CUfunction)kernel->handle, &converted.config));
}

cupric_status cupric_occupancy_cluster_size(cupric_kernel *kernel, const cupric_launch_config *config,
                                            cupric_stream *stream, int *blocks) {
    return ask_about_clusters(call_cuOccupancyMaxPotentialClusterSize, kernel, config, stream, blocks);
}

cupric_status cupric_occupancy_clusters(cupric_kernel *kernel, const cupric_launch_config *config,
                                        cupric_stream *stream, int *clusters) {
    return ask_about_clusters(call_cuOccupancyMaxActiveClusters, kernel, config, stream, clusters);
}
