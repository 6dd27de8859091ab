/* The driver API gives no size with an image. One that runs into unreadable memory is refused all the same.
 */
// DEVICE: cpu
#include "../helpers.h"

#include <sys/mman.h>

#define ROOM (256 * KIB)

/* Nothing from here on can be read. */
static char *wall;

static void *at_the_wall(const void *bytes, size_t size) {
    CHECK(size <= ROOM);
    return memcpy(wall - size, bytes, size);
}

static void expect_kernel(const void *image) {
    CUmodule module = load(image);
    run(function_in(module, "k"), 1, 1, NULL);
    CHECK_OK(call_cuModuleUnload(module));
}

static void expect_refusal(const void *image, CUresult code, const char *part) {
    CUmodule module;
    CUlibrary library;
    CHECK_EXPLAINED(call_cuModuleLoadData(&module, image), code, part);
    CHECK_EXPLAINED(call_cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0), code, part);
}

static void test_every_cut(const void *image, size_t size, const char *part) {
    enum { MAGIC_BYTES = 4 };
    expect_kernel(at_the_wall(image, size));
    for (size_t cut = 1; cut < size; cut += cut < 200 ? 1 : 97)
        expect_refusal(at_the_wall(image, cut), CUDA_ERROR_INVALID_IMAGE,
                       cut < MAGIC_BYTES ? "not PTX" : part);
    expect_refusal(at_the_wall(image, size - 1), CUDA_ERROR_INVALID_IMAGE, part);
}

static void test_cubin(char *text) {
    CUlinkState linker;
    void *cubin;
    size_t size;
    CHECK_OK(call_cuLinkCreate(0, NULL, NULL, &linker));
    CHECK_OK(call_cuLinkAddData(linker, CU_JIT_INPUT_PTX, text, strlen(text), NULL, 0, NULL, NULL));
    CHECK_OK(call_cuLinkComplete(linker, &cubin, &size));
    test_every_cut(cubin, size, "lies beyond byte");
    CHECK_OK(call_cuLinkDestroy(linker));
}

static void test_fatbin(const char *text) {
    enum { ENTRY_BYTES = 64, HEADERS_BYTES = 16 + ENTRY_BYTES };
    size_t length = strlen(text);
    uint32_t headers[HEADERS_BYTES / 4] = {0xba55ed50, 16 << 16 | 1, ENTRY_BYTES + length, 0, 1, ENTRY_BYTES,
                                           length,     [11] = 90};
    char *fatbin = memcpy(allocate(HEADERS_BYTES + length + 1), headers, HEADERS_BYTES);
    memcpy(fatbin + HEADERS_BYTES, text, length + 1);
    test_every_cut(fatbin, HEADERS_BYTES + length, "malformed fatbin");

    struct {
        uint32_t magic, version;
        const void *fatbin;
    } wrapper = {0x466243b1, 1, fatbin};
    CUlibrary library;
    CHECK_OK(call_cuLibraryLoadData(&library, at_the_wall(&wrapper, 16), NULL, NULL, 0, NULL, NULL, 0));
    CHECK_OK(call_cuLibraryUnload(library));
    expect_refusal(at_the_wall(&wrapper, 15), CUDA_ERROR_INVALID_IMAGE, "not PTX");
    wrapper.fatbin = wall;
    CHECK_EXPLAINED(call_cuLibraryLoadData(&library, at_the_wall(&wrapper, 16), NULL, NULL, 0, NULL, NULL, 0),
                    CUDA_ERROR_INVALID_IMAGE, "nothing can be read");
    free(fatbin);
}

int main(void) {
    start_device();
    char *room = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(room != MAP_FAILED && mprotect(room, ROOM, PROT_READ | PROT_WRITE) == 0);
    wall = room + ROOM;

    /* The blanks make it several pages long before it shows what it is. */
    static char text[20000];
    size_t length =
        snprintf(text, sizeof text, "%*s", (int)sizeof text - 1, PTX_HEADER ".entry k() { ret; }");
    expect_kernel(at_the_wall(text, length));
    expect_refusal(at_the_wall(text, length - 1), CUDA_ERROR_INVALID_PTX, "the text ends");
    expect_refusal(wall, CUDA_ERROR_INVALID_IMAGE, "nothing can be read");
    test_cubin(text);
    test_fatbin(text);
    return 0;
}
