/* Captures ten launches as a graph, replays it, and then gives it new arguments without building it again. */
#include <cupric/cupric.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] = "extern \"C\" __global__ void add(int *total, int step) { *total += step; }";

static void check(cupric_status status) {
    if (status != CUPRIC_OK) {
        fprintf(stderr, "graph: %s\n", cupric_error_message());
        exit(1);
    }
}

static cupric_builder *capture(cupric_stream *stream, cupric_kernel *kernel, cupric_buffer *buffer,
                               int step) {
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {1}};
    void *total = cupric_buffer_address(buffer);
    cupric_argument arguments[] = {CUPRIC_ARGUMENT(total), CUPRIC_ARGUMENT(step)};
    cupric_builder *builder;
    check(cupric_builder_create(stream, &builder));
    check(cupric_builder_begin(builder, CUPRIC_CAPTURE_RELAXED));
    for (int i = 0; i < 10; i++)
        check(cupric_launch(stream, &config, kernel, arguments, 2));
    check(cupric_builder_end(builder));
    return builder;
}

static void replay(cupric_graph *graph, int times, cupric_stream *stream, cupric_buffer *buffer) {
    int total;
    for (int i = 0; i < times; i++)
        check(cupric_graph_launch(graph, stream));
    check(cupric_buffer_download(buffer, 0, &total, sizeof total, stream));
    printf("after %d replays: %d\n", times, total);
}

int main(void) {
    cupric_device *device;
    cupric_program *program;
    cupric_code *code;
    cupric_kernel *kernel;
    cupric_stream *stream;
    cupric_buffer *buffer;
    check(cupric_device_get(0, &device));
    check(cupric_program_create(source, NULL, &program));
    check(cupric_program_compile(program, CUPRIC_CODE_CUBIN, NULL, &code));
    check(cupric_kernel_create(code, "add", &kernel));
    check(cupric_stream_create(device, NULL, &stream));
    check(cupric_buffer_create(device, sizeof(int), stream, &buffer));
    check(cupric_buffer_fill(buffer, 0, sizeof(int), "\0", 1, stream));

    cupric_graph *graph;
    cupric_builder *by_ones = capture(stream, kernel, buffer, 1);
    check(cupric_graph_create(by_ones, NULL, &graph));
    replay(graph, 50, stream, buffer);

    cupric_builder *by_thousands = capture(stream, kernel, buffer, 1000);
    check(cupric_graph_update(graph, by_thousands));
    replay(graph, 2, stream, buffer);

    cupric_graph_release(graph);
    cupric_builder_release(by_thousands);
    cupric_builder_release(by_ones);
    cupric_buffer_release(buffer);
    cupric_stream_release(stream);
    cupric_kernel_release(kernel);
    cupric_code_release(code);
    cupric_program_release(program);
    return 0;
}
