/* Everyday kernels, compiled by NVRTC to a cubin and to PTX, against plain C. */
// MARKERS: slow_under_tsan
#include "../driver/helpers.h"

#include <fenv.h>
#include <math.h>

#define CUDA(...) #__VA_ARGS__

/* clang-format off */
static const char source[] = "#define KERNEL extern \"C\" __global__ void\n"
    "#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)\n" CUDA(
    typedef unsigned long long u64;

    KERNEL histogram(const unsigned char *data, size_t size, u64 *counts) {
        __shared__ unsigned bins[256];
        bins[threadIdx.x] = 0;
        __syncthreads();
        for (size_t i = THREAD; i < size; i += (size_t)gridDim.x * blockDim.x)
            atomicAdd(&bins[data[i]], 1);
        __syncthreads();
        atomicAdd(&counts[threadIdx.x], (u64)bins[threadIdx.x]);
    }

    KERNEL wide_histogram(const unsigned char *__restrict__ data, size_t size, u64 *counts) {
        __shared__ u64 bins[256];
        bins[threadIdx.x] = 0;
        __syncthreads();
        for (size_t i = THREAD; i < size / 16; i += (size_t)gridDim.x * blockDim.x) {
            uint4 v = ((const uint4 *)data)[i];
            unsigned words[] = {v.x, v.y, v.z, v.w};
            _Pragma("unroll") for (int k = 0; k < 16; k++)
                atomicAdd(&bins[words[k / 4] >> k % 4 * 8 & 255], 1ull);
        }
        if (THREAD < size % 16)
            atomicAdd(&counts[data[size - 1 - THREAD]], 1ull);
        __syncthreads();
        if (bins[threadIdx.x])
            atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
    }

    KERNEL saxpy(int n, float a, const float *x, float *y) {
        int i = THREAD;
        if (i < n)
            y[i] = a * x[i] + y[i];
    }

    KERNEL __launch_bounds__(1024) reduce(const int *in, long long *sums) {
        extern __shared__ long long partial[];
        __shared__ volatile char mark[3];
        partial[threadIdx.x] = in[THREAD];
        if (threadIdx.x < 3)
            mark[threadIdx.x] = 1;
        for (unsigned half = blockDim.x / 2; half; half /= 2) {
            __syncthreads();
            if (threadIdx.x < half)
                partial[threadIdx.x] += partial[threadIdx.x + half];
        }
        if (threadIdx.x == 0)
            sums[blockIdx.x] = partial[0] * mark[2];
    }

    KERNEL coordinates(unsigned *out) {
        unsigned x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
        out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] += gridDim.z << 24 | z << 16 | y << 8 | x;
    }

    KERNEL sort_rows(short *rows) {
        short row[12];
        for (int i = 0; i < 12; i++) {
            short added = rows[THREAD * 12 + i];
            int at = i;
            for (; at > 0 && row[at - 1] > added; at--)
                row[at] = row[at - 1];
            row[at] = added;
        }
        for (int i = 0; i < 12; i++)
            rows[THREAD * 12 + i] = row[i];
    }

    struct record { signed char tag; double scale; short table[5]; double *out; };
    __constant__ float weights[4] = {0.5f, -2, 8};
    __device__ int bias[3] = {7, -9, 11};
    KERNEL by_value(char pad, record given, bool negate) {
        double value = given.tag + given.scale * given.table[THREAD % 5] + weights[THREAD % 4] + bias[THREAD % 3] + pad;
        given.out[THREAD] = negate ? -value : value;
    }

    KERNEL collatz(unsigned *steps) {
        unsigned count = 0;
        for (u64 n = THREAD + 1; n != 1; count++)
            n = n % 2 ? 3 * n + 1 : n / 2;
        steps[THREAD] = count;
    }

    KERNEL leave_early(unsigned *out) {
        __shared__ unsigned slots[40];
        if (threadIdx.x >= 40)
            return;
        slots[threadIdx.x] = THREAD;
        asm volatile("barrier.sync 3;" ::: "memory");
        out[blockIdx.x * 40 + threadIdx.x] = slots[39 - threadIdx.x];
        asm volatile("exit;");
        out[0] = 0;
    }

    KERNEL take_turns(unsigned *lock, volatile unsigned *total) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *total = *total + 1;
        __threadfence();
        atomicExch(lock, 0);
    }

    KERNEL contend(unsigned *tickets, unsigned *next, float *sum) {
        tickets[atomicAdd(next, 1)] += 1;
        atomicAdd(sum, 0.5f);
    }
);
/* clang-format on */

static CUmodule module;

static void test_histogram(const char *name, size_t size) {
    unsigned char *bytes = allocate(size + 1);
    uint64_t expected[256] = {0}, actual[256];
    for (size_t i = 0; i < size; i++)
        expected[bytes[i] = next_random() % 256 & next_random()]++;
    CUdeviceptr data = upload(bytes, size ? size : 1), counts = upload(NULL, sizeof actual);
    run(function_in(module, name), 16, 256, ARGUMENTS(&data, &size, &counts));
    download_and_free(actual, counts, sizeof actual);
    CHECK(memcmp(actual, expected, sizeof actual) == 0);
    CHECK_OK(call_cuMemFree(data));
    free(bytes);
}

static void test_saxpy_ignores_the_hosts_rounding_mode(void) {
    enum { N = 10007 };
    static float x[N], y[N], actual[N];
    for (int i = 0; i < N; i++) {
        x[i] = (float)i / 3;
        y[i] = 1 / (float)(i + 1);
    }
    int n = N;
    float a = 2.7f;
    CUdeviceptr dx = upload(x, sizeof x), dy = upload(y, sizeof y);
    CUfunction saxpy = function_in(module, "saxpy");
    fesetround(FE_UPWARD);
    run(saxpy, N / 128 + 1, 128, ARGUMENTS(&n, &a, &dx, &dy));
    CHECK_EQUAL(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    download_and_free(actual, dy, sizeof actual);
    for (int i = 0; i < N; i++)
        CHECK(actual[i] == fmaf(a, x[i], y[i]));
}

static void test_reduction(unsigned threads) {
    enum { BLOCKS = 5 };
    static int values[BLOCKS * 1024];
    long long expected[BLOCKS] = {0}, actual[BLOCKS];
    for (unsigned i = 0; i < BLOCKS * threads; i++)
        expected[i / threads] += values[i] = (int)next_random();
    CUdeviceptr in = upload(values, sizeof values), sums = upload(NULL, sizeof actual);
    CHECK_OK(call_cuLaunchKernel(function_in(module, "reduce"), BLOCKS, 1, 1, threads, 1, 1, threads * 8,
                                 NULL, ARGUMENTS(&in, &sums), NULL));
    download_and_free(actual, sums, sizeof actual);
    CHECK(memcmp(actual, expected, sizeof actual) == 0);
}

static void test_three_dimensions(void) {
    static unsigned actual[4 * 3][2 * 7][3 * 5];
    CUdeviceptr out = upload(NULL, sizeof actual);
    CHECK_OK(call_cuLaunchKernel(function_in(module, "coordinates"), 3, 2, 4, 5, 7, 3, 0, NULL,
                                 ARGUMENTS(&out), NULL));
    download_and_free(actual, out, sizeof actual);
    for (unsigned z = 0; z < COUNT_OF(actual); z++)
        for (unsigned y = 0; y < COUNT_OF(*actual); y++)
            for (unsigned x = 0; x < COUNT_OF(**actual); x++)
                CHECK_EQUAL(actual[z][y][x], 4 << 24 | z << 16 | y << 8 | x);
}

static int ascending(const void *a, const void *b) {
    return *(const short *)a - *(const short *)b;
}

static void test_local_arrays(void) {
    static short rows[150][12], actual[150][12];
    for (size_t i = 0; i < sizeof rows / sizeof(short); i++)
        rows[i / 12][i % 12] = (short)next_random();
    CUdeviceptr data = upload(rows, sizeof rows);
    run(function_in(module, "sort_rows"), 2, 75, ARGUMENTS(&data));
    download_and_free(actual, data, sizeof actual);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        qsort(rows[i], 12, sizeof(short), ascending);
    CHECK(memcmp(actual, rows, sizeof rows) == 0);
}

static void test_struct_by_value_and_variables(void) {
    double actual[60];
    struct {
        signed char tag;
        double scale;
        short table[5];
        CUdeviceptr out;
    } given = {-3, 0.25, {4, -8, 15, 16, -23}, upload(NULL, sizeof actual)};
    char pad = 100;
    bool negate = true;
    run(function_in(module, "by_value"), 1, COUNT_OF(actual), ARGUMENTS(&pad, &given, &negate));
    download_and_free(actual, given.out, sizeof actual);
    const double weights[] = {0.5, -2, 8, 0}, bias[] = {7, -9, 11};
    for (size_t i = 0; i < COUNT_OF(actual); i++)
        CHECK(-actual[i] == 97 + 0.25 * given.table[i % 5] + weights[i % 4] + bias[i % 3]);
}

static void test_divergent_loops(void) {
    static unsigned actual[3000];
    CUdeviceptr steps = upload(NULL, sizeof actual);
    run(function_in(module, "collatz"), 15, 200, ARGUMENTS(&steps));
    download_and_free(actual, steps, sizeof actual);
    for (size_t i = 0; i < COUNT_OF(actual); i++) {
        unsigned count = 0;
        for (uint64_t n = i + 1; n != 1; count++)
            n = n % 2 ? 3 * n + 1 : n / 2;
        CHECK_EQUAL(actual[i], count);
    }
}

static void test_barrier_skips_exited_threads(void) {
    unsigned actual[3 * 40];
    CUdeviceptr out = upload(NULL, sizeof actual);
    run(function_in(module, "leave_early"), 3, 128, ARGUMENTS(&out));
    download_and_free(actual, out, sizeof actual);
    for (unsigned i = 0; i < COUNT_OF(actual); i++)
        CHECK_EQUAL(actual[i], i / 40 * 128 + 39 - i % 40);
}

static void test_spin_lock(void) {
    unsigned actual;
    CUdeviceptr lock = upload(NULL, 4), total = upload(NULL, 4);
    run(function_in(module, "take_turns"), 2, 40, ARGUMENTS(&lock, &total));
    download_and_free(&actual, total, sizeof actual);
    CHECK_EQUAL(actual, 80);
}

static void test_contention_between_blocks(void) {
    static unsigned actual[1000 * 256];
    float total;
    CUdeviceptr tickets = upload(NULL, sizeof actual), next = upload(NULL, 4), sum = upload(NULL, 4);
    run(function_in(module, "contend"), 1000, 256, ARGUMENTS(&tickets, &next, &sum));
    download_and_free(actual, tickets, sizeof actual);
    download_and_free(&total, sum, sizeof total);
    for (size_t i = 0; i < COUNT_OF(actual); i++)
        CHECK_EQUAL(actual[i], 1);
    CHECK(total == 128000);
}

int main(void) {
    start_device();
    for (int to_cubin = 0; to_cubin < 2; to_cubin++) {
        char *code = compile(source, to_cubin);
        module = load(code);
        free(code);
        const size_t sizes[] = {0, 1, 4097, 1000003};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            test_histogram("histogram", sizes[i]);
            test_histogram("wide_histogram", sizes[i]);
        }
        test_saxpy_ignores_the_hosts_rounding_mode();
        test_reduction(16);
        test_reduction(1024);
        test_three_dimensions();
        test_local_arrays();
        test_struct_by_value_and_variables();
        test_divergent_loops();
        test_barrier_skips_exited_threads();
        test_spin_lock();
        test_contention_between_blocks();
        CHECK_OK(call_cuModuleUnload(module));
    }
    CHECK_OK(call_cuDevicePrimaryCtxRelease(0));
    return 0;
}
