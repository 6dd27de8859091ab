/* Counts the bytes of a file on the GPU: histogram FILE [OUT]
 * OUT gets the 256 counts as little-endian 64-bit integers. */
#define _POSIX_C_SOURCE 200809L
#include <cupric/cupric.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char source[] =
    "extern \"C\" __global__ void histogram(const unsigned char *data, size_t size, unsigned long long "
    "*counts) {\n"
    "    __shared__ unsigned block_counts[256];\n"
    "    block_counts[threadIdx.x] = 0;\n"
    "    __syncthreads();\n"
    "    for (size_t i = blockIdx.x * 256 + threadIdx.x; i < size; i += gridDim.x * 256)\n"
    "        atomicAdd(&block_counts[data[i]], 1);\n"
    "    __syncthreads();\n"
    "    atomicAdd(&counts[threadIdx.x], (unsigned long long)block_counts[threadIdx.x]);\n"
    "}\n";

enum { CHUNK = 256 << 20, BAR = 50 };

static void check(cupric_status status) {
    if (status != CUPRIC_OK) {
        fprintf(stderr, "%shistogram: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", cupric_error_message());
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void count_bytes(cupric_file *file, cupric_device *device, cupric_stream *stream,
                        cupric_kernel *kernel, cupric_buffer *counts) {
    size_t available, memory, got;
    uint64_t size, done = 0;
    cupric_buffer *chunk;
    check(cupric_file_size(file, &size));
    check(cupric_device_memory(device, &available, &memory));
    size_t capacity = available / 2 < CHUNK ? available / 2 : CHUNK;
    check(cupric_buffer_create(device, capacity, stream, &chunk));

    void *data = cupric_buffer_address(chunk), *totals = cupric_buffer_address(counts);
    cupric_argument arguments[] = {CUPRIC_ARGUMENT(data), CUPRIC_ARGUMENT(got), CUPRIC_ARGUMENT(totals)};
    cupric_launch_config config = {sizeof config, .grid = {8 * cupric_device_multiprocessors(device)},
                                   .block = {256}};
    double seconds = 0;
    do {
        check(cupric_stream_sync(
            stream)); /* reads are not stream-ordered, and the last kernel uses the chunk */
        double start = now();
        check(cupric_file_read(file, data, capacity, done, &got));
        seconds += now() - start;
        check(cupric_launch(stream, &config, kernel, arguments, 3));
        done += got;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r%.0f of %.0f MB", (double)done / 1e6, (double)size / 1e6);
    } while (got == capacity);
    check(cupric_stream_sync(stream));
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    printf("read:   %llu bytes at %.2f GB/s\n", (unsigned long long)done, (double)done / seconds / 1e9);
    cupric_buffer_release(chunk);
}

static void draw(const uint64_t counts[256]) {
    uint64_t rows[16] = {0}, tallest = 1;
    for (int byte = 0; byte < 256; byte++)
        if ((rows[byte / 16] += counts[byte]) > tallest)
            tallest = rows[byte / 16];
    for (int row = 0; row < 16; row++) {
        printf("%x0-%xf ", row, row);
        for (uint64_t column = 0; column < BAR; column++)
            putchar(column * tallest < rows[row] * BAR ? '#' : ' ');
        printf(" %llu\n", (unsigned long long)rows[row]);
    }
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3 || strcmp(argv[1], "--help") == 0)
        return fputs("usage: histogram FILE [OUT]\n", stderr), 2;
    struct stat a, b;
    if (argc == 3 && !stat(argv[1], &a) && !stat(argv[2], &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino)
        return fprintf(stderr, "histogram: %s: OUT would overwrite FILE\n", argv[2]), 1;

    cupric_file *file, *out = NULL;
    cupric_device *device;
    cupric_program *program;
    cupric_code *code;
    cupric_kernel *kernel;
    cupric_stream *stream;
    cupric_buffer *counts;
    uint64_t result[256];
    check(cupric_file_open(argv[1], CUPRIC_FILE_READ, &file));
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    check(cupric_program_create(source, NULL, &program));
    check(cupric_program_compile(program, CUPRIC_CODE_CUBIN, NULL, &code));
    check(cupric_kernel_create(code, "histogram", &kernel));
    if (argc == 3)
        check(cupric_file_open(argv[2], CUPRIC_FILE_WRITE | CUPRIC_FILE_REPLACE, &out));
    printf("device: %s\n", cupric_device_name(device));

    check(cupric_stream_create(device, NULL, &stream));
    check(cupric_buffer_create(device, sizeof result, stream, &counts));
    check(cupric_buffer_fill(counts, 0, sizeof result, "\0", 1, stream));
    count_bytes(file, device, stream, kernel, counts);
    if (out) {
        check(cupric_file_write(out, cupric_buffer_address(counts), sizeof result, 0));
        check(cupric_file_commit(out, 0));
    }
    check(cupric_buffer_download(counts, 0, result, sizeof result, stream));
    draw(result);

    cupric_buffer_release(counts);
    cupric_stream_release(stream);
    cupric_kernel_release(kernel);
    cupric_code_release(code);
    cupric_program_release(program);
    check(cupric_file_close(out));
    check(cupric_file_close(file));
    return fflush(stdout) || ferror(stdout) ? perror("histogram: standard output"), 1 : 0;
}
