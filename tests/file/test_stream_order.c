/* Up to a thousand times on one stream, with no wait in between: a kernel fills a buffer, which is written to
 * a file and read into another buffer, where a kernel checks it. Every round reuses the same places. */
// LINK: cupric cufile
#include "../driver/helpers.h"
#include "helpers.h"

#define PAIRS 1000

static const char source[] =
    "__device__ unsigned word(unsigned at, unsigned round) { return at * 2654435761u + round * 40503u + 1; "
    "}\n"
    "#define EACH(at) for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x "
    "* blockDim.x)\n"
    "extern \"C\" __global__ void fill(unsigned *words, unsigned count, unsigned round) {\n"
    "    EACH(at) words[at] = word(at, round);\n"
    "}\n"
    "extern \"C\" __global__ void check(unsigned *words, unsigned count, unsigned round, unsigned *right) {\n"
    "    unsigned mine = 0;\n"
    "    EACH(at) mine += words[at] == word(at, round);\n"
    "    atomicAdd(right + round, mine);\n"
    "}\n";

int main(void) {
    alarm(300);
    use_first_device();
    size_t large = is_cpu_device() ? 2 * MIB : 64 * MIB, small = is_cpu_device() ? 4 * KIB : 2 * MIB;
    unsigned blocks = is_cpu_device() ? 1 : 256, pairs = is_quick() ? PAIRS / 10 : PAIRS;
    char *code = compile(source, false);
    CUmodule module = load(code);
    free(code);
    CUfunction fill = function_in(module, "fill"), check = function_in(module, "check");
    CUfileHandle_t handle = register_file(scratch_file("", 0));
    CUstream stream = create_stream();
    void *from = allocate_on_device(large), *to = allocate_on_device(large);
    static late_arguments writes[PAIRS], reads[PAIRS];
    static unsigned right[PAIRS];
    CUdeviceptr tally = upload(NULL, sizeof right);
    CHECK_OK(call_cuCtxSynchronize());

    for (unsigned round = 0; round < pairs; round++) {
        unsigned count = (round % 100 == 50 ? large : 4 + next_random() % small) / 4;
        writes[round] = reads[round] = (late_arguments){count * sizeof count, next_random() % 5000, 0, 0};
        void **arguments = ARGUMENTS(&from, &count, &round);
        CHECK_OK(call_cuLaunchKernel(fill, blocks, 1, 1, 128, 1, 1, 0, stream, arguments, NULL));
        QUEUE(CUFILE_WRITE, handle, from, &writes[round], stream);
        QUEUE(CUFILE_READ, handle, to, &reads[round], stream);
        arguments = ARGUMENTS(&to, &count, &round, &tally);
        CHECK_OK(call_cuLaunchKernel(check, blocks, 1, 1, 128, 1, 1, 0, stream, arguments, NULL));
    }
    CHECK_OK(call_cuStreamSynchronize(stream));

    download_and_free(right, tally, sizeof right);
    for (unsigned round = 0; round < pairs; round++) {
        CHECK_EQUAL(writes[round].result, writes[round].size);
        CHECK_EQUAL(reads[round].result, writes[round].size);
        CHECK_EQUAL(right[round], writes[round].size / 4);
    }
    printf("%u pairs of up to %zu MiB are in order and exact\n", pairs, large / MIB);
}
