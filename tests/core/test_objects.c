/* What only the C API offers, and the contracts of its headers that Python cannot reach. */
#include "helpers.h"

static cupric_device *device;
static cupric_stream *stream;

static void properties(void) {
    int value;
    CHECK_OK(cupric_device_property(device, "Warp_Size", &value));
    CHECK_EQUAL(value, 32);
    CHECK_FAILS(cupric_device_property(device, "colour", &value), CUPRIC_INVALID_ARGUMENT,
                "no property \"colour\"");
    CHECK(strcmp(cupric_device_property_name(0), "MAX_THREADS_PER_BLOCK") == 0);
    CHECK(!cupric_device_property_name(100000));

    char text[32], bus[8];
    CHECK_OK(cupric_device_property(device, "pci_bus_id", &value));
    CHECK_OK(cupric_device_pci_bus_id(device, text));
    snprintf(bus, sizeof bus, ":%02x:", value);
    CHECK(strcasestr(text, bus));
}

static void variables_and_attributes(void) {
    cupric_kernel *kernel = compile_kernel("__device__ int seen = 4;\n"
                                           "__global__ void k() { extern __shared__ int s[]; s[16000] = 3; "
                                           "__syncthreads(); seen += s[16000 + threadIdx.x]; }",
                                           CUPRIC_CODE_CUBIN, "k");
    cupric_launch_config config = {sizeof config, .grid = {1}, .block = {1}, .shared_bytes = 64 << 10};
    CHECK_FAILS(cupric_launch(stream, &config, kernel, NULL, 0), CUPRIC_DRIVER_ERROR, "launching k");
    int value;
    CHECK_OK(cupric_kernel_set(kernel, device, CUPRIC_KERNEL_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64 << 10));
    CHECK_OK(cupric_kernel_get(kernel, device, CUPRIC_KERNEL_MAX_DYNAMIC_SHARED_SIZE_BYTES, &value));
    CHECK_EQUAL(value, 64 << 10);
    CHECK_OK(cupric_launch(stream, &config, kernel, NULL, 0));

    void *address;
    size_t size;
    cupric_buffer *variable;
    cupric_code *code = cupric_kernel_code(kernel);
    CHECK_OK(cupric_code_variable(code, "seen", &address, &size));
    CHECK_OK(cupric_buffer_wrap(address, size, NULL, &variable));
    CHECK_OK(cupric_buffer_download(variable, 0, &value, sizeof value, stream));
    CHECK_EQUAL(value, 7);
    CHECK_FAILS(cupric_code_variable(code, "unseen", &address, &size), CUPRIC_DRIVER_ERROR,
                "no variable \"unseen\"");
    cupric_buffer_release(variable);
    cupric_kernel_release(kernel);
}

static void count_free(void *data, void *address, size_t size, cupric_stream *given) {
    CHECK(address == data && size == sizeof(int) && given == stream);
    ++*(int *)data;
}

static void memory(void) {
    int frees = 0;
    cupric_buffer *buffer;
    cupric_buffer_options options = {sizeof options, count_free, &frees, stream};
    CHECK_OK(cupric_buffer_wrap(&frees, sizeof frees, &options, &buffer));
    cupric_buffer_release(cupric_buffer_retain(buffer));
    CHECK_EQUAL(frees, 0);
    cupric_buffer_release(buffer);
    CHECK_EQUAL(frees, 1);

    cupric_memory *pool;
    uint64_t value;
    cupric_memory_options own = {sizeof own, .max_size = 32 << 20};
    CHECK_FAILS(cupric_memory_create(CUPRIC_MEMORY_DEVICE, &own, &pool), CUPRIC_INVALID_ARGUMENT, "OWN_POOL");
    own.flags = CUPRIC_MEMORY_OWN_POOL;
    CHECK_FAILS(cupric_memory_create(CUPRIC_MEMORY_GRAPH, &own, &pool), CUPRIC_INVALID_ARGUMENT, "no pool");
    CHECK_OK(cupric_memory_create(CUPRIC_MEMORY_DEVICE, &own, &pool));
    CHECK_OK(cupric_memory_set(pool, CUPRIC_MEMORY_RELEASE_THRESHOLD, UINT64_MAX));
    CHECK_OK(cupric_memory_set(pool, CUPRIC_MEMORY_REUSE_ALLOW_OPPORTUNISTIC, (uint64_t)1 << 32));
    CHECK_OK(cupric_memory_get(pool, CUPRIC_MEMORY_REUSE_ALLOW_OPPORTUNISTIC, &value));
    CHECK_EQUAL(value, 1);
    bool is_shared = false;
    CHECK_OK(cupric_memory_is_shared(pool, device, &is_shared));
    CHECK(is_shared);
    CHECK_OK(cupric_buffer_allocate(pool, 1024, stream, &buffer));
    CHECK_FAILS(cupric_buffer_prefetch(buffer, (cupric_location){CUPRIC_LOCATION_HOST, 0}, stream),
                CUPRIC_INVALID_ARGUMENT, "not managed");
    cupric_buffer_release(buffer);
    CHECK_OK(cupric_stream_sync(stream));
    CHECK_OK(cupric_memory_trim(pool));
    CHECK_OK(cupric_memory_get(pool, CUPRIC_MEMORY_RESERVED_MEM_CURRENT, &value));
    CHECK_EQUAL(value, 0);
    CHECK_OK(cupric_memory_get(pool, CUPRIC_MEMORY_USED_MEM_HIGH, &value));
    CHECK_EQUAL(value, 1024);
    cupric_memory_release(pool);
    own.location = (cupric_location){CUPRIC_LOCATION_DEVICE, 0};
    CHECK_FAILS(cupric_memory_create(CUPRIC_MEMORY_PINNED, &own, &pool), CUPRIC_INVALID_ARGUMENT,
                "cannot be a device");
}

static void add_one(void *count) {
    ++*(int *)count;
}

static void negate(void *count) {
    *(int *)count *= -1;
}

static void graphs(void) {
    int count = 0;
    cupric_builder *builder, *branch;
    cupric_graph *graph;
    CHECK_OK(cupric_builder_create(stream, &builder));
    CHECK_FAILS(cupric_builder_callback(builder, add_one, &count, add_one), CUPRIC_INVALID_STATE,
                "not building");
    CHECK_OK(cupric_builder_begin(builder, CUPRIC_CAPTURE_GLOBAL));
    CHECK_OK(cupric_builder_split(builder, &branch));
    CHECK_OK(cupric_builder_callback(branch, add_one, &count, negate));
    CHECK_FAILS(cupric_builder_end(branch), CUPRIC_INVALID_STATE, "join it");
    CHECK_FAILS(cupric_builder_join(branch, builder), CUPRIC_INVALID_ARGUMENT, "another branch");
    CHECK_FAILS(cupric_builder_embed(builder, builder), CUPRIC_INVALID_ARGUMENT, "itself");
    CHECK_OK(cupric_builder_join(builder, branch));
    cupric_builder_release(branch);
    CHECK_OK(cupric_builder_end(builder));
    CHECK_FAILS(cupric_builder_print(builder, "absent/graph.dot", 0), CUPRIC_SYSTEM_ERROR, "No such file");
    CHECK_OK(cupric_graph_create(builder, NULL, &graph));
    cupric_builder_release(builder);
    for (int i = 0; i < 3; i++)
        CHECK_OK(cupric_graph_launch(graph, stream));
    cupric_graph_release(graph);
    CHECK_EQUAL(count, -3);

    CHECK_OK(cupric_builder_create(stream, &builder));
    CHECK_OK(cupric_builder_begin(builder, CUPRIC_CAPTURE_RELAXED));
    CHECK_OK(cupric_builder_split(builder, &branch));
    CHECK_OK(cupric_builder_callback(branch, add_one, &count, negate));
    CHECK_FAILS(cupric_builder_end(builder), CUPRIC_DRIVER_ERROR, "UNJOINED");
    CHECK_FAILS(cupric_graph_create(builder, NULL, &graph), CUPRIC_INVALID_STATE, "failed to capture");
    cupric_builder_release(builder);
    cupric_builder_release(branch);
    CHECK_EQUAL(count, 3);
}

static void linkers(void) {
    static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";
    cupric_code *input, *linked;
    cupric_linker *linker;
    CHECK_OK(cupric_code_create(CUPRIC_CODE_PTX, ptx, sizeof ptx - 1, NULL, &input));
    CHECK_OK(cupric_linker_create(NULL, &linker));
    CHECK_OK(cupric_linker_add(linker, input));
    CHECK_OK(cupric_linker_link(linker, CUPRIC_CODE_CUBIN, &linked));
    CHECK(memcmp(cupric_code_data(linked), "\177ELF", 4) == 0);
    CHECK_FAILS(cupric_linker_add(linker, input), CUPRIC_INVALID_STATE, "has linked");
    cupric_code_release(input);
    cupric_linker_release(linker);
    cupric_code_release(linked);
    cupric_linker_options options = {sizeof options, .flags = (const char *[]){"-colour", NULL}};
    CHECK_FAILS(cupric_linker_create(&options, &linker), CUPRIC_NVJITLINK_ERROR, "UNRECOGNIZED_OPTION");
    CHECK_FAILS(cupric_code_create(99, ptx, 1, NULL, &input), CUPRIC_INVALID_ARGUMENT, "no kind of code 99");
}

int main(void) {
    device = use_first_device();
    CHECK_OK(cupric_stream_create(device, NULL, &stream));
    properties();
    variables_and_attributes();
    memory();
    graphs();
    linkers();
    cupric_stream_release(stream);
}
