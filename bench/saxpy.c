/* saxpy on the CPU device beside a plain C loop, on one core and on two, in one run.
 *
 *   bench_saxpy [FLOATS]
 *
 * A virtual machine's cores can differ twofold in speed, and change from one second to the next. So in each
 * round the kernel runs on one core, on the other, and on both, and the figures are medians over the rounds.
 * Every result is checked.
 */
#include "bench.h"
#include "loader/calls.h"

#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 15, BLOCK = 256 };

/* A bit for each of the first two usable cores. */
enum { FIRST = 1, SECOND = 2, BOTH = FIRST | SECOND };

static const char source[] =
    "extern \"C\" __global__ void saxpy(int n, float a, const float *x, float *y) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] = a * x[i] + y[i];\n"
    "}\n";

typedef struct {
    double loop, device;
} timing;

__attribute__((noinline)) static void plain_loop(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + y[i];
}

static void use_cores(unsigned wanted) {
    cpu_set_t cores;
    need(sched_getaffinity(0, sizeof cores, &cores) == 0, "cannot list the cores");
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &cores))
            continue;
        if (!(wanted & 1))
            CPU_CLR(core, &cores);
        wanted >>= 1;
    }
    need(!wanted && sched_setaffinity(0, sizeof cores, &cores) == 0, "there are too few cores");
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

/* Times the loop and the kernel once each time the parent asks. The values are small integers, so the results
 * are the same with or without a fused multiply-add. */
static void serve(int n, int parent) {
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
    for (int round = 0; round <= ROUNDS; round++) {
        need(read(parent, &(char){0}, 1) == 1, "the parent has gone");
        double start = now();
        plain_loop(n, a, x, y);
        double middle = now();
        check(call_cuLaunchKernel(kernel, (n - 1) / BLOCK + 1, 1, 1, BLOCK, 1, 1, 0, NULL,
                                  (void *[]){&n, &a, &arrays[0], &arrays[1]}, NULL));
        check(call_cuCtxSynchronize());
        timing taken = {middle - start, now() - middle};
        need(write(parent, &taken, sizeof taken) == sizeof taken, "the parent has gone");
    }
    need(read(parent, &(char){0}, 1) == 1, "the parent has gone");
    check(call_cuMemcpyDtoH(x, arrays[1], size));
    need(memcmp((void *)x, (void *)y, size) == 0, "the device's results differ from the loop's");
    free(x);
    free(y);
}

/* The CPU device reads its affinity only once, so each set of cores needs a process of its own. */
static int start_child(int n, unsigned cores) {
    int ends[2];
    need(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "cannot make a socket pair");
    pid_t child = fork();
    need(child >= 0, "cannot fork");
    close(ends[child != 0]);
    if (child)
        return ends[0];
    use_cores(cores);
    serve(n, ends[1]);
    exit(0);
}

static void prompt(int child) {
    need(send(child, "", 1, MSG_NOSIGNAL) == 1, "the measurement failed");
}

static timing take_turn(int child) {
    timing taken;
    prompt(child);
    need(read(child, &taken, sizeof taken) == sizeof taken, "the measurement failed");
    return taken;
}

/* The time that the work would take at the mean of two speeds: the harmonic mean of their times. */
static double mean_time(double first, double second) {
    return 2 / (1 / first + 1 / second);
}

int main(int count, char **arguments) {
    long n = count > 1 ? strtol(arguments[1], NULL, 10) : 1 << 24;
    need(count <= 2 && n > 0 && n <= 1 << 30, "usage: bench_saxpy [FLOATS]");
    setenv("CUPRIC_DEVICE", "cpu", 1);
    int children[BOTH + 1];
    for (unsigned cores = FIRST; cores <= BOTH; cores++)
        take_turn(children[cores] = start_child((int)n, cores));

    double loop[ROUNDS], one[ROUNDS], two[ROUNDS], cost[ROUNDS], gain[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        timing first = take_turn(children[FIRST]);
        two[round] = take_turn(children[BOTH]).device;
        timing second = take_turn(children[SECOND]);
        loop[round] = mean_time(first.loop, second.loop);
        one[round] = mean_time(first.device, second.device);
        cost[round] = one[round] / loop[round];
        gain[round] = one[round] / two[round];
    }
    for (int cores = FIRST, status; cores <= BOTH; cores++) {
        prompt(children[cores]);
        need(wait(&status) > 0 && status == 0, "the measurement failed");
    }
    printf("saxpy over %ld floats, medians of %d rounds\n", n, ROUNDS);
    printf("plain loop  %7.1f ms\n", 1e3 * median(loop, ROUNDS));
    printf("one core    %7.1f ms, %.1f times the loop's\n", 1e3 * median(one, ROUNDS), median(cost, ROUNDS));
    printf("two cores   %7.1f ms, %.2f times as fast as one\n", 1e3 * median(two, ROUNDS),
           median(gain, ROUNDS));
    return 0;
}
