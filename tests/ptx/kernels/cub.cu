#include "common.cuh"

#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#define SHARED(name, ...) \
    __shared__ __VA_ARGS__::TempStorage name##_storage; \
    __VA_ARGS__ name(name##_storage)

KERNEL(cub_block_reduce, 3, 200) {
    SHARED(sums, cub::BlockReduce<float, 200>);
    SHARED(maxima, cub::BlockReduce<u64, 200, cub::BLOCK_REDUCE_RAKING>);
    float sum = sums.Sum(real(in[ID]), 177);
    u64 most = maxima.Reduce(as<u64>(in)[ID], [](u64 a, u64 b) { return max(a, b); });
    if (!threadIdx.x)
        as<ulonglong2>(out)[blockIdx.x] = {__float_as_uint(sum), most};
}

KERNEL(cub_block_scan, 2, 128) {
    SHARED(loader, cub::BlockLoad<unsigned, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>);
    SHARED(scanner, cub::BlockScan<unsigned, 128>);
    SHARED(storer, cub::BlockStore<unsigned, 128, 4, cub::BLOCK_STORE_VECTORIZE>);
    unsigned items[4];
    loader.Load(in + 512 * blockIdx.x, items, 500, 0);
    scanner.ExclusiveSum(items, items);
    storer.Store(out + 512 * blockIdx.x, items);
}

KERNEL(cub_radix_sort, 2, 64) {
    SHARED(sorter, cub::BlockRadixSort<float, 64, 3, int>);
    float keys[3] = {real(in[ID]), real(in[ID + 128]), real(in[ID + 256])};
    int values[3] = {(int)ID, 1, 2};
    sorter.SortDescending(keys, values);
    as<float4>(out)[ID] = {keys[0], keys[1], keys[2], (float)values[0]};
}

KERNEL(cub_merge_sort, 1, 64) {
    SHARED(sorter, cub::BlockMergeSort<short, 64, 2>);
    SHARED(edges, cub::BlockDiscontinuity<short, 64>);
    short keys[2] = {short(in[ID] % 90), short(in[ID + 64] % 90)};
    int heads[2];
    sorter.Sort(keys, [](short a, short b) { return a < b; });
    edges.FlagHeads(heads, keys, [](short a, short b) { return a != b; });
    as<int4>(out)[ID] = {keys[0], keys[1], heads[0], heads[1]};
}

KERNEL(cub_histogram, 2, 64) {
    SHARED(counter, cub::BlockHistogram<unsigned char, 64, 2, 256>);
    unsigned char samples[2] = {(unsigned char)in[ID], (unsigned char)(in[ID] >> 27)};
    counter.Histogram(samples, out + 256 * blockIdx.x);
}

KERNEL(cub_warp_collectives, 2, 32) {
    SHARED(scanner, cub::WarpScan<double>);
    SHARED(reducer, cub::WarpReduce<long long>);
    bool head = !MY_LANE || in[ID] % 4 == 0;
    scanner.InclusiveSum(real(in + ID), as<double>(out)[ID]);
    long long sum = reducer.HeadSegmentedSum((long long)in[ID] << 8, head);
    as<long long>(out)[ID + 64] = head ? sum : 0;
}
