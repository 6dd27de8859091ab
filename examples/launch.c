/* Compiles a kernel template, runs it over an array, and times it with events. */
#include <cupric/cupric.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 100000

static const char source[] =
    "template <class T> __global__ void scale(T *values, T factor, size_t count) {\n"
    "    size_t step = gridDim.x * blockDim.x;\n"
    "    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step)\n"
    "        values[i] *= factor;\n"
    "}\n";

static void check(cupric_status status) {
    if (status != CUPRIC_OK) {
        fprintf(stderr, "launch: %s\n", cupric_error_message());
        exit(1);
    }
}

int main(void) {
    cupric_device *device;
    cupric_program *program;
    cupric_code *code;
    cupric_kernel *kernel;
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    check(cupric_program_create(source, NULL, &program));
    check(cupric_program_compile(program, CUPRIC_CODE_CUBIN, (const char *[]){"scale<float>", NULL}, &code));
    check(cupric_kernel_create(code, "scale<float>", &kernel));
    cupric_program_release(program);
    cupric_code_release(code); /* the kernel holds its own reference */

    static float host[COUNT];
    for (int i = 0; i < COUNT; i++)
        host[i] = (float)i;
    cupric_stream *stream;
    cupric_buffer *buffer;
    check(cupric_stream_create(device, NULL, &stream));
    check(cupric_buffer_create(device, sizeof host, stream, &buffer));
    check(cupric_buffer_upload(buffer, 0, host, sizeof host, stream));

    int blocks, threads;
    check(cupric_occupancy_best_block(kernel, 0, NULL, 0, &blocks, &threads));
    cupric_launch_config config = {sizeof config, .grid = {blocks}, .block = {threads}};
    void *values = cupric_buffer_address(buffer);
    float factor = 2, milliseconds;
    size_t count = COUNT;
    cupric_argument arguments[] = {CUPRIC_ARGUMENT(values), CUPRIC_ARGUMENT(factor), CUPRIC_ARGUMENT(count)};
    cupric_event *start, *end;
    check(cupric_stream_mark(stream, CUPRIC_EVENT_TIMING, &start));
    check(cupric_launch(stream, &config, kernel, arguments, 3));
    check(cupric_stream_mark(stream, CUPRIC_EVENT_TIMING, &end));
    check(cupric_buffer_download(buffer, 0, host, sizeof host, stream));
    check(cupric_event_elapsed(start, end, &milliseconds));

    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += host[i];
    printf("sum: %.0f\ntime: %.3f ms on %s\n", sum, milliseconds, cupric_device_name(device));

    cupric_event_release(start);
    cupric_event_release(end);
    cupric_buffer_release(buffer);
    cupric_stream_release(stream);
    cupric_kernel_release(kernel);
    return 0;
}
