#include "cpu/code/occupancy.h"

#include "cpu/code/function_attributes.h"
#include "cpu/device/limits.h"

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

/* Of the sizes that are equally good, the largest wins. */
void occupancy_best_block(const function *self, CUoccupancyB2DSize shared_for, size_t shared_bytes,
                          size_t limit, int *block_size, int *block_count) {
    size_t most = min_size(limit, attribute(self, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    size_t best = 0;
    *block_size = *block_count = 0;
    for (size_t whole = round_up(most, PTX_WARP_SIZE); whole && best < MULTIPROCESSOR_THREADS;
         whole -= PTX_WARP_SIZE) {
        size_t threads = min_size(whole, most);
        size_t blocks = occupancy_blocks(self, threads, shared_for ? shared_for(threads) : shared_bytes);
        if (blocks * threads > best) {
            best = blocks * threads;
            *block_size = threads;
            *block_count = blocks;
        }
    }
}

/* NVIDIA's driver does not subtract the reserved bytes here, so a launch with this much may fit fewer blocks.
 */
size_t occupancy_shared_bytes(const function *self, unsigned blocks) {
    size_t all = blocks == 1 ? MULTIPROCESSOR_SHARED_BYTES
                             : carveout_holding(max_size(preferred_shared_bytes(self), 1));
    size_t share = all / blocks / SHARED_UNIT * SHARED_UNIT;
    return min_size(share - self->code->shared_bytes,
                    attribute(self, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
}
