/* saxpy on the CPU device beside a plain C loop, on one core and on two, in one run.
 *
 *   bench_saxpy [FLOATS]
 *
 * Every result is checked.
 */
#include "loader/calls.h"

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { RUNS = 15, BLOCK = 256 };

static const char source[] =
    "extern \"C\" __global__ void saxpy(int n, float a, const float *x, float *y) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] = a * x[i] + y[i];\n"
    "}\n";

typedef struct {
    double loop, device;
} best_seconds;

static void need(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "bench_saxpy: %s\n", what);
        exit(1);
    }
}

static void check(cupric_status status) {
    need(status == CUPRIC_OK, cupric_error_message());
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void keep_best(double *best, double start) {
    double seconds = now() - start;
    if (*best == 0 || seconds < *best)
        *best = seconds;
}

__attribute__((noinline)) static void plain_loop(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + y[i];
}

static void use_cores(int count) {
    cpu_set_t cores;
    need(sched_getaffinity(0, sizeof cores, &cores) == 0, "cannot list the cores");
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && count-- <= 0)
            CPU_CLR(core, &cores);
    need(count <= 0 && sched_setaffinity(0, sizeof cores, &cores) == 0, "there are too few cores");
}

static CUfunction load_kernel(void) {
    CUcontext context;
    nvrtcProgram program;
    CUmodule module;
    CUfunction kernel;
    size_t size;
    check(call_cuInit(0));
    check(call_cuDevicePrimaryCtxRetain(&context, 0));
    check(call_cuCtxSetCurrent(context));
    check(call_nvrtcCreateProgram(&program, source, "saxpy.cu", 0, NULL, NULL));
    check(call_nvrtcCompileProgram(program, 1, (const char *[]){"-arch=sm_90"}));
    check(call_nvrtcGetCUBINSize(program, &size));
    char *cubin = malloc(size);
    need(cubin, "out of memory");
    check(call_nvrtcGetCUBIN(program, cubin));
    check(call_cuModuleLoadData(&module, cubin));
    check(call_cuModuleGetFunction(&kernel, module, "saxpy"));
    free(cubin);
    return kernel;
}

/* The numbers are small and whole, so fusing the sum changes nothing. */
static void measure(int n, best_seconds *best) {
    CUfunction kernel = load_kernel();
    size_t size = n * sizeof(float);
    float a = 3, *x = malloc(size), *y = malloc(size);
    need(x && y, "out of memory");
    for (int i = 0; i < n; i++) {
        x[i] = (float)(i % 1000);
        y[i] = (float)(i % 77);
    }
    CUdeviceptr arrays[2];
    for (int i = 0; i < 2; i++) {
        check(call_cuMemAlloc(&arrays[i], size));
        check(call_cuMemcpyHtoD(arrays[i], i ? y : x, size));
    }
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        plain_loop(n, a, x, y);
        keep_best(&best->loop, start);
        start = now();
        check(call_cuLaunchKernel(kernel, (n - 1) / BLOCK + 1, 1, 1, BLOCK, 1, 1, 0, NULL,
                                  (void *[]){&n, &a, &arrays[0], &arrays[1]}, NULL));
        check(call_cuCtxSynchronize());
        keep_best(&best->device, start);
    }
    check(call_cuMemcpyDtoH(x, arrays[1], size));
    need(memcmp((void *)x, (void *)y, size) == 0, "the device's results differ from the loop's");
    free(x);
    free(y);
}

int main(int count, char **arguments) {
    long n = count > 1 ? strtol(arguments[1], NULL, 10) : 1 << 24;
    need(count <= 2 && n > 0 && n <= 1 << 30, "usage: bench_saxpy [FLOATS]");
    setenv("CUPRIC_DEVICE", "cpu", 1);
    best_seconds *best =
        mmap(NULL, 2 * sizeof *best, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    need(best != MAP_FAILED, "out of memory");
    /* The device counts its cores once in a process. */
    for (int cores = 1, status; cores <= 2; cores++) {
        pid_t child = fork();
        if (!child) {
            use_cores(cores);
            measure(n, &best[cores - 1]);
            return 0;
        }
        need(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the measurement failed");
    }
    printf("saxpy over %ld floats, best of %d\n", n, RUNS);
    printf("plain loop  %7.1f ms\n", 1e3 * best[0].loop);
    printf("one core    %7.1f ms, %.1f times the loop's\n", 1e3 * best[0].device,
           best[0].device / best[0].loop);
    printf("two cores   %7.1f ms, %.2f times as fast as one\n", 1e3 * best[1].device,
           best[0].device / best[1].device);
    return 0;
}
