#include "common.cuh"

#include <cuda_fp16.h>
#include <cuda_pipeline.h>

KERNEL(transpose, (2, 3, 1), (32, 8, 1)) {
    __shared__ unsigned tile[32][33];
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][threadIdx.x] = in[(blockIdx.y * 32 + y) * 64 + ID];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(blockIdx.x * 32 + y) * 96 + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}

KERNEL(matrix_product, (3, 3, 1), (16, 16, 1)) {
    __shared__ float a[16][16], b[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, column = ID;
    float sum = 0;
    for (int start = 0; start < 48; start += 16) {
        a[threadIdx.y][threadIdx.x] = real(in[row * 48 + start + threadIdx.x]);
        b[threadIdx.y][threadIdx.x] = real(in[4000 + (start + threadIdx.y) * 48 + column]);
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += a[threadIdx.y][k] * b[k][threadIdx.x];
        __syncthreads();
    }
    as<float>(out)[row * 48 + column] = sum;
}

__constant__ float weights[3] = {0.25f, 0.5f, 0.125f};

KERNEL(stencil, (2, 2, 3), (5, 4, 3)) {
    int x = ID, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * 3 + threadIdx.z;
    float sum = 0;
    for (int i = 0; i < 27; i++)
        sum += weights[(x + i) % 3] * real(__ldg(&in[((z + i / 9) * 10 + y + i / 3 % 3) * 12 + x + i % 3]));
    as<float>(out)[(z * 8 + y) * 10 + x] = sum;
}

KERNEL(vectors, 2, 100) {
    uchar4 pixel = as<uchar4>(in)[ID];
    short4 sample = as<short4>(in)[ID];
    longlong2 pair = __ldcs(as<longlong2>(in) + ID);
    as<char2>(out)[ID] = make_char2(pixel.w - pixel.x, pixel.y * pixel.z);
    as<int4>(out + 400)[ID] = {sample.w, sample.x * pixel.z, (int)(pair.y >> 20), (int)pair.x};
    __stwt(as<ushort2>(out + 2000) + ID, make_ushort2(sample.y >> 3, sample.z));
}

KERNEL(insertion_sort, 1, 80) {
    short keys[24];
    for (int i = 0; i < 24; i++) {
        int place = i;
        for (; place && keys[place - 1] > (short)in[ID * 24 + i]; place--)
            keys[place] = keys[place - 1];
        keys[place] = in[ID * 24 + i];
    }
    memcpy(out + 12 * ID, keys, sizeof keys);
}

__device__ unsigned squares[4] = {0, 1, 4, 9};
__device__ const char *names[] = {"zero", "one", "two"};
__device__ struct chain {
    char mark;
    const chain *next;
    double value;
} last = {'z', nullptr, 0.5}, first = {'a', &last, -3};

KERNEL(module_variables, 1, 40) {
    unsigned hash = squares[in[ID] % 4];
    for (const char *letter = names[ID % 3]; *letter; letter++)
        hash = hash * 31 + *letter;
    for (const chain *link = ID & 1 ? &first : &last; link; link = link->next)
        hash += link->mark * link->value + 1000;
    out[ID] = hash;
}

__device__ __noinline__ unsigned describe(const unsigned *pointer) {
    return *pointer << 4 | __isGlobal(pointer) | __isShared(pointer) << 1 | __isLocal(pointer) << 2 |
           __isConstant(pointer) << 3;
}

KERNEL(generic_addresses, 1, 64) {
    extern __shared__ unsigned dynamic[];
    unsigned own[2] = {in[ID + 64], 5};
    dynamic[1023 - ID] = in[ID + 128];
    __syncthreads();
    const unsigned *places[] = {in + ID, dynamic + 960 + ID, own + (ID & 4) / 4, (unsigned *)weights + ID % 3};
    out[ID] = describe(places[ID % 4]);
}

KERNEL(histogram, 5, 128) {
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = counts[threadIdx.x + 128] = 0;
    __syncthreads();
    for (int i = ID; i < 65536; i += 640)
        atomicAdd(&counts[as<unsigned char>(in)[i]], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += 128)
        atomicAdd(&out[i], counts[i]);
}

// The sums are of small whole numbers, so their order does not matter.
KERNEL(atomics, 9, 100) {
    unsigned x = in[ID];
    atomicMax(as<int>(out), x);
    atomicMin(as<long long>(out + 2), as<long long>(in)[ID]);
    atomicXor_system(out + 4, x);
    atomicOr(as<u64>(out + 6), 1ull << x % 50);
    atomicInc(out + 8, 76);
    atomicDec(out + 9, 76);
    atomicAdd(as<float>(out + 10), x % 8);
    atomicAdd(as<double>(out + 12), x);
    atomicAdd(as<half>(out + 14) + x % 2, half(x % 3));
    atomicAdd(as<half2>(out + 15), {1, half(x % 2)});
    atomicAdd(as<float4>(out + 16), {1, 2, float(x % 4), -1});
    for (unsigned seen = out[20], wanted = seen + 1; wanted != seen;)
        seen = atomicCAS(out + 20, wanted = seen, (seen + 1) * (x | 1) - 1);
}

KERNEL(last_block_sums, 12, 64) {
    __shared__ bool is_last;
    out[100 + ID] = in[ID] / 1024;
    __threadfence();
    __syncthreads();
    if (!threadIdx.x)
        is_last = atomicAdd(out, 1) == gridDim.x - 1;
    __syncthreads();
    for (int block = 0; is_last && block < gridDim.x; block++)
        out[1 + threadIdx.x] += ((volatile unsigned *)out)[100 + block * 64 + threadIdx.x];
}

KERNEL(asynchronous_copy, 2, 64) {
    __shared__ uint4 staged[64];
    __pipeline_memcpy_async(&staged[threadIdx.x], as<uint4>(in) + ID, 16, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    as<uint4>(out)[ID] = staged[63 - threadIdx.x];
}

KERNEL(heap, 2, 40) {
    struct node {
        node *next;
        unsigned value;
    } *head = nullptr;
    for (int i = 0; i <= ID % 5; i++)
        head = new node{head, in[ID + i]};
    while (node *taken = head) {
        out[ID] = out[ID] * 3 + taken->value;
        head = taken->next;
        delete taken;
    }
}
