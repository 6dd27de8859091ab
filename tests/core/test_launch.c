/* Compiling, launching and moving data through the public API. */
#include "../support/threads.h"
#include "helpers.h"

#define COUNT 1000

static const char scale[] = "template <class T> __global__ void scale(T *data, T factor, int count) {\n"
                            "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "    if (i < count) data[i] *= factor;\n"
                            "}";

static cupric_device *device;
static cupric_kernel *kernel;

static void scale_on_own_stream(int index) {
    CHECK_OK(cupric_device_set_current(device));
    cupric_stream *stream;
    cupric_buffer *buffer, *copy;
    float host[COUNT], factor = (float)index + 2;
    int count = COUNT - 1;
    for (int i = 0; i < COUNT; i++)
        host[i] = (float)i;
    CHECK_OK(cupric_stream_create(device, NULL, &stream));
    CHECK_OK(cupric_buffer_create(device, sizeof host, stream, &buffer));
    CHECK_OK(cupric_buffer_create(device, sizeof host, stream, &copy));
    CHECK_OK(cupric_buffer_upload(buffer, 0, host, sizeof host, stream));

    void *data = cupric_buffer_address(buffer);
    cupric_argument arguments[] = {CUPRIC_ARGUMENT(data), CUPRIC_ARGUMENT(factor), CUPRIC_ARGUMENT(count)};
    cupric_launch_config config = {sizeof config, .grid = {8}, .block = {128}};
    CHECK_OK(cupric_launch(stream, &config, kernel, arguments, 3));
    CHECK_OK(cupric_buffer_copy(copy, 0, buffer, 0, sizeof host, stream));
    CHECK_OK(cupric_buffer_download(copy, 0, host, sizeof host, stream));
    for (int i = 0; i < COUNT; i++)
        CHECK(host[i] == (float)i * (i < count ? factor : 1));

    cupric_stream_release(stream); /* the buffers keep it alive */
    cupric_buffer_release(buffer);
    cupric_buffer_release(copy);
}

static void fills(void) {
    cupric_stream *stream = cupric_stream_default();
    cupric_buffer *buffer;
    char host[9] = "";
    CHECK_OK(cupric_buffer_create(device, 8, stream, &buffer));
    const char *expected[] = {[1] = "aaaaaaaa", [2] = "abababab", [4] = "abcdabcd"};
    for (size_t size = 1; size <= 4; size *= 2) {
        CHECK_OK(cupric_buffer_fill(buffer, 0, 8, "abcd", size, stream));
        CHECK_OK(cupric_buffer_download(buffer, 0, host, 8, stream));
        CHECK_CONTAINS(host, expected[size]);
    }
    CHECK_OK(cupric_buffer_upload(buffer, 3, "XY", 2, stream));
    CHECK_OK(cupric_buffer_download(buffer, 2, host, 4, stream));
    CHECK_CONTAINS(host, "cXYbabcd");
    CHECK_OK(cupric_buffer_fill(buffer, 6, 2, "-+", 2, stream));
    CHECK_OK(cupric_buffer_copy(buffer, 1, buffer, 5, 2, stream));
    CHECK_OK(cupric_buffer_download(buffer, 0, host, 8, stream));
    CHECK_CONTAINS(host, "ab-XYb-+");
    cupric_buffer_release(buffer);
}

static cupric_buffer *orphan;

static void release_without_context(int index) {
    (void)index;
    cupric_buffer_release(orphan);
}

static void memory_returns_from_any_thread(void) {
    size_t available, total;
    CHECK_OK(cupric_device_memory(device, &available, &total));
    CHECK(available > 0 && available <= total);
    /* Together these are more than the device has. */
    for (int round = 0; round < 9; round++) {
        CHECK_OK(cupric_buffer_create(device, total / 8, cupric_stream_default(), &orphan));
        run_together(1, release_without_context);
        CHECK_OK(cupric_device_sync(device));
    }
}

int main(void) {
    device = use_first_device();
    for (cupric_code_kind kind = CUPRIC_CODE_CUBIN; kind <= CUPRIC_CODE_PTX; kind++) {
        kernel = compile_kernel(scale, kind, "scale<float>");
        run_together(8, scale_on_own_stream);
        cupric_kernel_release(kernel);
    }
    fills();
    memory_returns_from_any_thread();
}
