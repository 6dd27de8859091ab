/* Mistakes in using the public API fail with a message that names the cause. */
#include "helpers.h"

#include "generated/driver_api.h"

#include <errno.h>

static cupric_device *device;
static cupric_stream *stream;

static cupric_status compile(const char *source, const cupric_program_options *options) {
    cupric_program *program = NULL;
    cupric_code *code = NULL;
    cupric_status status = cupric_program_create(source, options, &program);
    if (status == CUPRIC_OK)
        status = cupric_program_compile(program, CUPRIC_CODE_CUBIN, NULL, &code);
    cupric_code_release(code);
    cupric_program_release(program);
    return status;
}

static void programs(void) {
    CHECK_FAILS(compile("__global__ void k() { missing(); }", NULL), CUPRIC_NVRTC_ERROR,
                "\"missing\" is undefined");
    CHECK_FAILS(compile(NULL, NULL), CUPRIC_INVALID_ARGUMENT, "source is null");
    cupric_program_options options = {sizeof options, .name = "mine.cu",
                                      .flags = (const char *[]){"-DFAIL", NULL}};
    CHECK_FAILS(compile("#ifdef FAIL\n#error told to\n#endif", &options), CUPRIC_NVRTC_ERROR, "mine.cu(2)");
    options.arch = "compute_90";
    CHECK_FAILS(compile("", &options), CUPRIC_INVALID_ARGUMENT, "real architecture");
}

static void options_of_other_releases(void) {
    cupric_program_options shorter = {offsetof(cupric_program_options, arch), .arch = "must not be read"};
    CHECK_OK(compile("", &shorter));
    struct {
        cupric_program_options known;
        size_t later;
    } longer = {.known.struct_size = sizeof longer};
    CHECK_OK(compile("", &longer.known));
    longer.later = 1;
    CHECK_FAILS(compile("", &longer.known), CUPRIC_UNSUPPORTED, "later Cupric");
    CHECK_FAILS(compile("", &(cupric_program_options){0}), CUPRIC_INVALID_ARGUMENT,
                "cupric_program_options.struct_size");
    shorter.struct_size += 4;
    CHECK_FAILS(compile("", &shorter), CUPRIC_INVALID_ARGUMENT, "struct_size is 20");
}

static void launches(void) {
    cupric_kernel *kernel = compile_kernel("__global__ void pair(int, double) {}", CUPRIC_CODE_CUBIN, "pair");
    int number = 0;
    double real = 0;
    cupric_argument right[] = {CUPRIC_ARGUMENT(number), CUPRIC_ARGUMENT(real)};
    cupric_argument wrong[] = {CUPRIC_ARGUMENT(number), CUPRIC_ARGUMENT(number)};
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {1}};
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 1), CUPRIC_INVALID_ARGUMENT,
                "takes 2 arguments, not 1");
    CHECK_FAILS(cupric_launch(stream, &config, kernel, wrong, 2), CUPRIC_INVALID_ARGUMENT,
                "argument 2 of kernel pair");
    config.block[0] = 2048;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_DRIVER_ERROR, "2048x1x1 threads");
    CHECK_EQUAL(cupric_error_code(), CUDA_ERROR_INVALID_VALUE);
    config.block[0] = 0;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_INVALID_ARGUMENT,
                "block of kernel pair");
    config.block[0] = config.grid[2] = 1;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_INVALID_ARGUMENT,
                "grid of kernel pair");
    config.grid[1] = 1;
    config.shared_bytes = (size_t)1 << 32;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_INVALID_ARGUMENT,
                "4294967296 bytes");
    CHECK_FAILS(cupric_occupancy_blocks(kernel, 1, config.shared_bytes, &number), CUPRIC_INVALID_ARGUMENT,
                "4294967296 bytes");
    config.shared_bytes = 0;
    config.cluster[1] = 1;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_INVALID_ARGUMENT,
                "cluster of kernel pair");
    config.cluster[1] = 0;
    config.flags = 4;
    CHECK_FAILS(cupric_launch(stream, &config, kernel, right, 2), CUPRIC_UNSUPPORTED, "flags 0x4");
    config.flags = 0;
    wrong[1] = (cupric_argument){NULL, sizeof real};
    CHECK_FAILS(cupric_launch(stream, &config, kernel, wrong, 2), CUPRIC_INVALID_ARGUMENT, "has no value");
    CHECK_OK(cupric_launch(stream, &config, kernel, right, 2));
    CHECK_OK(cupric_stream_sync(stream));
    cupric_kernel_release(kernel);
}

static void buffers(void) {
    cupric_buffer *six, *empty;
    CHECK_FAILS(cupric_buffer_create(device, (size_t)1 << 46, stream, &six), CUPRIC_DRIVER_ERROR,
                "70368744177664 bytes");
    CHECK_EQUAL(cupric_error_code(), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_OK(cupric_buffer_create(device, 6, stream, &six));
    CHECK_OK(cupric_buffer_create(device, 0, stream, &empty));
    CHECK_OK(cupric_buffer_fill(empty, 0, 0, "a", 1, stream));
    CHECK_FAILS(cupric_buffer_fill(six, 0, 6, "abc", 3, stream), CUPRIC_INVALID_ARGUMENT, "1, 2 or 4");
    CHECK_FAILS(cupric_buffer_fill(six, 0, 6, "abcd", 4, stream), CUPRIC_INVALID_ARGUMENT, "does not divide");
    CHECK_FAILS(cupric_buffer_copy(empty, 0, six, 0, 6, stream), CUPRIC_OUT_OF_RANGE, "past a buffer of 0");
    CHECK_FAILS(cupric_buffer_upload(six, 4, "abc", 3, stream), CUPRIC_OUT_OF_RANGE, "3 bytes at offset 4");
    CHECK_FAILS(cupric_buffer_download(six, SIZE_MAX, (char[2]){0}, 2, stream), CUPRIC_OUT_OF_RANGE,
                "run past");
    cupric_buffer_release(six);
    cupric_buffer_release(empty);
}

static void huge_sizes(void) {
    const size_t huge = (size_t)1 << 63;
    cupric_buffer *buffer;
    cupric_code *code;
    CHECK_FAILS(cupric_buffer_wrap((void *)4096, huge, NULL, &buffer), CUPRIC_INVALID_ARGUMENT,
                "9223372036854775808 bytes");
    CHECK_FAILS(cupric_code_create(CUPRIC_CODE_PTX, "", huge, NULL, &code), CUPRIC_INVALID_ARGUMENT,
                "too many");
    cupric_program_options options = {sizeof options, .language = CUPRIC_LANGUAGE_NVVM,
                                      .extra_sources = &(cupric_source){0}, .extra_source_count = SIZE_MAX};
    CHECK_FAILS(compile("", &options), CUPRIC_INVALID_ARGUMENT, "extra sources are too many");
}

#define REFUSED(call, part) CHECK_FAILS(call, CUPRIC_INVALID_ARGUMENT, part)

static void unknown_values(void) {
    cupric_memory *memory;
    cupric_event *event;
    cupric_builder *builder;
    cupric_graph *graph;
    cupric_linker *linker;
    char *log;
    const char *path;
    uint64_t value;
    REFUSED(cupric_library_path(99, &path), "no library 99");
    REFUSED(compile("", &(cupric_program_options){sizeof(cupric_program_options), .language = 9}),
            "no language 9");
    CHECK_FAILS(cupric_event_create(device, 4, &event), CUPRIC_UNSUPPORTED, "flags 0x4");

    cupric_memory_options options = {sizeof options, .flags = 2};
    REFUSED(cupric_memory_create(9, NULL, &memory), "no kind of memory 9");
    CHECK_FAILS(cupric_memory_create(CUPRIC_MEMORY_DEVICE, &options, &memory), CUPRIC_UNSUPPORTED,
                "flags 0x2");
    options = (cupric_memory_options){sizeof options, .location = {9, 0}};
    REFUSED(cupric_memory_create(CUPRIC_MEMORY_MANAGED, &options, &memory), "no kind of location 9");
    options.location = (cupric_location){CUPRIC_LOCATION_NUMA_NODE, -1};
    REFUSED(cupric_memory_create(CUPRIC_MEMORY_PINNED, &options, &memory), "no NUMA node -1");
    CHECK_OK(cupric_memory_create(CUPRIC_MEMORY_DEVICE, NULL, &memory));
    REFUSED(cupric_memory_get(memory, 9, &value), "no attribute 9");
    cupric_memory_release(memory);

    CHECK_OK(cupric_builder_create(stream, &builder));
    REFUSED(cupric_builder_begin(builder, 9), "no capture mode 9");
    CHECK_FAILS(cupric_graph_create(
                    builder, &(cupric_graph_options){sizeof(cupric_graph_options), .flags = 2}, &graph),
                CUPRIC_UNSUPPORTED, "flags 0x2");
    cupric_builder_release(cupric_builder_retain(builder));
    cupric_builder_release(builder);

    CHECK_OK(cupric_linker_create(NULL, &linker));
    REFUSED(cupric_linker_log(linker, 9, &log), "no kind of log 9");
    cupric_linker_release(cupric_linker_retain(linker));
    cupric_linker_release(linker);
}

int main(void) {
    device = use_first_device();
    stream = cupric_stream_default();
    programs();
    options_of_other_releases();
    launches();
    buffers();
    huge_sizes();
    unknown_values();

    cupric_device *absent;
    cupric_stream *hasty;
    cupric_file *file;
    CHECK_FAILS(cupric_device_get(999, &absent), CUPRIC_INVALID_ARGUMENT, "no device 999");
    CHECK_FAILS(cupric_stream_create(
                    device, &(cupric_stream_options){sizeof(cupric_stream_options), .priority = -99}, &hasty),
                CUPRIC_INVALID_ARGUMENT, "priority -99");
    CHECK_FAILS(cupric_stream_create(
                    device, &(cupric_stream_options){sizeof(cupric_stream_options), .flags = 2}, &hasty),
                CUPRIC_UNSUPPORTED, "flags 0x2");
    CHECK_FAILS(cupric_file_open("absent", CUPRIC_FILE_CREATE, &file), CUPRIC_INVALID_ARGUMENT, "flags 0x4");
    CHECK_FAILS(cupric_file_open("absent", CUPRIC_FILE_WRITE, &file), CUPRIC_SYSTEM_ERROR,
                "absent: No such file");
    CHECK_FAILS(cupric_file_open("/", CUPRIC_FILE_READ, &file), CUPRIC_SYSTEM_ERROR, "/: Is a directory");
    CHECK_EQUAL(cupric_error_code(), EISDIR);
    CHECK_FAILS(cupric_file_open("/dev/null", CUPRIC_FILE_READ, &file), CUPRIC_UNSUPPORTED,
                "not a regular file");
}
