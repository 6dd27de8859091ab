/* Link-time optimisation: one kernel is compiled once, and linked with each of two functions, which are
 * inlined. */
#include <cupric/cupric.h>
#include <stdio.h>
#include <stdlib.h>

static const char kernel_source[] = "extern __device__ int transform(int);\n"
                                    "extern \"C\" __global__ void apply(int *values) {\n"
                                    "    values[threadIdx.x] = transform(threadIdx.x);\n"
                                    "}\n";

static const char *const transforms[] = {
    "__device__ int transform(int x) { return x * x; }",
    "__device__ int transform(int x) { return 1 << x; }",
};

static void check(cupric_status status) {
    if (status != CUPRIC_OK) {
        fprintf(stderr, "link: %s\n", cupric_error_message());
        exit(1);
    }
}

static cupric_code *compile(const char *source) {
    cupric_program *program;
    cupric_code *code;
    check(cupric_program_create(source, NULL, &program));
    check(cupric_program_compile(program, CUPRIC_CODE_LTOIR, NULL, &code));
    cupric_program_release(program);
    return code;
}

static cupric_kernel *link_kernel(cupric_code *caller, cupric_code *callee) {
    cupric_linker_options options = {sizeof options, .flags = (const char *[]){"-lto", NULL}};
    cupric_linker *linker;
    cupric_code *linked;
    cupric_kernel *kernel;
    check(cupric_linker_create(&options, &linker));
    check(cupric_linker_add(linker, caller));
    check(cupric_linker_add(linker, callee));
    check(cupric_linker_link(linker, CUPRIC_CODE_CUBIN, &linked));
    check(cupric_kernel_create(linked, "apply", &kernel));
    cupric_code_release(linked);
    cupric_linker_release(linker);
    return kernel;
}

int main(void) {
    cupric_device *device;
    cupric_stream *stream;
    cupric_buffer *buffer;
    int host[6];
    check(cupric_device_get(0, &device));
    check(cupric_stream_create(device, NULL, &stream));
    check(cupric_buffer_create(device, sizeof host, stream, &buffer));
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {6}};
    void *values = cupric_buffer_address(buffer);

    cupric_code *caller = compile(kernel_source);
    for (int i = 0; i < 2; i++) {
        cupric_code *callee = compile(transforms[i]);
        cupric_kernel *kernel = link_kernel(caller, callee);
        check(cupric_launch(stream, &config, kernel, &(cupric_argument)CUPRIC_ARGUMENT(values), 1));
        check(cupric_buffer_download(buffer, 0, host, sizeof host, stream));
        for (int j = 0; j < 6; j++)
            printf(j < 5 ? "%d " : "%d\n", host[j]);
        cupric_kernel_release(kernel);
        cupric_code_release(callee);
    }

    cupric_code_release(caller);
    cupric_buffer_release(buffer);
    cupric_stream_release(stream);
    return 0;
}
