#include "common.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

KERNEL(tree_reduction, 4, 256) {
    extern __shared__ float partial[];
    partial[threadIdx.x] = real(in[ID]);
    for (int half = 128; __syncthreads(), half; half /= 2)
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    if (!threadIdx.x)
        as<float>(out)[blockIdx.x] = partial[0];
}

KERNEL(bitonic_sort, 2, 1024) {
    extern __shared__ unsigned keys[];
    unsigned i = threadIdx.x;
    keys[i] = in[ID];
    for (unsigned run = 2; run <= 1024; run *= 2)
        for (unsigned step = run / 2; step; step /= 2) {
            __syncthreads();
            unsigned own = keys[i], other = keys[i ^ step];
            __syncthreads();
            keys[i] = !(i & run) == !(i & step) ? min(own, other) : max(own, other);
        }
    out[ID] = keys[i];
}

KERNEL(shuffles, 2, 64) {
    double sum = real(in + ID);
    unsigned prefix = in[ID];
    for (int step = 1; step < 16; step *= 2) {
        sum += __shfl_xor_sync(ALL, sum, step);
        unsigned before = __shfl_up_sync(ALL, prefix, step, 16);
        prefix += MY_LANE % 16 >= step ? before : 0;
    }
    as<double>(out)[ID] = sum;
    out[ID + 256] = __shfl_sync(ALL, prefix, in[ID], 8) ^ __shfl_down_sync(ALL, prefix, 3);
}

KERNEL(compaction, 3, 64) {
    bool kept = in[ID] % 3 == 0;
    unsigned keepers = __ballot_sync(ALL, kept);
    if (kept)
        out[ID - MY_LANE + __popc(keepers & (1u << MY_LANE) - 1)] = in[ID] + __any_sync(keepers, in[ID] % 11 == 0);
    out[ID + 200] = __syncthreads_count(kept) + 100 * __syncthreads_or(ID == 5) + 1000 * __syncthreads_and(ID > 5);
}

KERNEL(grouping, 2, 64) {
    unsigned peers = __match_any_sync(ALL, in[ID] % 5);
    int alike;
    __match_all_sync(peers, (u64)in[ID] % 10 << 32, &alike);
    as<uint4>(out)[ID] = {peers, __reduce_add_sync(peers, in[ID]), (unsigned)__reduce_min_sync(peers, (int)in[ID]),
                          (unsigned)alike};
}

KERNEL(meeting_from_two_branches, 1, 64) {
    __shared__ unsigned passed[64];
    if (in[ID] & 1) {
        passed[ID] = in[ID] / 3;
        __syncwarp();
        out[ID] = passed[ID ^ 9] + __shfl_xor_sync(ALL, in[ID], 1);
    } else {
        passed[ID] = in[ID + 64];
        __syncwarp();
        out[ID + 64] = passed[ID ^ 5] * __shfl_xor_sync(ALL, ID, 2);
    }
}

KERNEL(tiles, 2, 128) {
    auto block = cg::this_thread_block();
    auto small = cg::tiled_partition<8>(block);
    auto large = cg::tiled_partition<64>(block);
    auto odd = cg::binary_partition(cg::tiled_partition<32>(block), in[ID] & 1);
    as<uint4>(out)[cg::this_grid().thread_rank()] = {
        cg::reduce(small, in[ID], cg::greater<unsigned>()), cg::reduce(large, in[ID], cg::plus<unsigned>()),
        cg::inclusive_scan(odd, in[ID]), odd.thread_rank() + 100 * small.meta_group_rank()};
}

KERNEL(standard_atomics, 6, 64) {
    cuda::atomic_ref<unsigned, cuda::thread_scope_device>(out[0]).fetch_add(in[ID], cuda::memory_order_relaxed);
    cuda::atomic_ref<long long>(as<long long>(out)[1]).fetch_max(as<long long>(in)[ID]);
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(as<unsigned char>(out)[16 + ID % 3]) ^= in[ID];
    cuda::atomic_ref<unsigned, cuda::thread_scope_block> flag(out[10 + blockIdx.x]);
    if (threadIdx.x == 63) {
        out[20 + blockIdx.x] = in[ID];
        flag.store(1, cuda::memory_order_release);
    }
    while (!flag.load(cuda::memory_order_acquire))
        ;
    out[100 + ID] = out[20 + blockIdx.x];
}

KERNEL(split_barrier, 2, 96) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ unsigned values[96];
    if (!threadIdx.x)
        init(&barrier, 96);
    __syncthreads();
    unsigned value = in[ID];
    for (int round = 0; round < 3; round++) {
        values[threadIdx.x] = value;
        auto token = barrier.arrive();
        value *= 3;
        barrier.wait(cuda::std::move(token));
        value += values[(threadIdx.x + 41) % 96];
        barrier.arrive_and_wait();
    }
    out[ID] = value;
}
