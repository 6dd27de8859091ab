/* A user-space file system's callbacks serve every kind of call and memory. */
// LINK: cupric cufile
#include "helpers.h"

#define SIZE (2 * MIB + 99)

typedef struct {
    char bytes[SIZE];
    ssize_t answer; /* in place of the count, unless 0 */
    int code;
} stored_file;

static stored_file store;

static size_t portion(size_t size, loff_t offset) {
    return (size_t)offset >= SIZE ? 0 : min_size(min_size(size, 300001), SIZE - offset);
}

static ssize_t read_store(const void *object, char *to, size_t size, loff_t offset,
                          const cufileRDMAInfo_t *rdma) {
    CHECK(object == &store && rdma && rdma->desc_len == 0);
    if (portion(size, offset))
        memcpy(to, store.bytes + offset, portion(size, offset));
    errno = store.code;
    return store.answer ? store.answer : (ssize_t)portion(size, offset);
}

static ssize_t write_store(const void *object, const char *from, size_t size, loff_t offset,
                           const cufileRDMAInfo_t *rdma) {
    (void)object, (void)rdma;
    if (portion(size, offset))
        memcpy(store.bytes + offset, from, portion(size, offset));
    return (ssize_t)portion(size, offset);
}

static void round_trip(CUfileHandle_t handle, io_way way, char *memory) {
    char *contents = random_bytes(SIZE, way);
    memset(store.bytes, 0, SIZE);
    copy_memory(memory, contents, SIZE);
    CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, SIZE - 3, 3, 3), SIZE - 3);
    CHECK(memcmp(store.bytes + 3, contents + 3, SIZE - 3) == 0 && store.bytes[2] == 0);
    CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, SIZE, 10, 0), SIZE - 10);
    memmove(contents, contents + 10, SIZE - 10);
    check_memory(memory, contents, SIZE);
    CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, 2, SIZE - 1, 0), SYSTEM_FAILURE(way, EIO));
    free(contents);
}

static void failures(CUfileHandle_t handle, char *memory) {
    const struct {
        ssize_t answer;
        int code, expected;
    } cases[] = {{-1, ENOLINK, ENOLINK}, {-1, 0, EIO}, {-ETIMEDOUT, 0, ETIMEDOUT}, {11, 0, EIO}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store.answer = cases[i].answer, store.code = cases[i].code;
        CHECK_IO_FAILS(cuFileRead(handle, memory, 10, 0, 0), cases[i].expected);
        CHECK_CONTAINS(cupric_error_message(), "read callback");
    }
}

static void missing_callbacks_mean_the_descriptor(void) {
    char byte;
    CUfileHandle_t handle;
    CUfileDescr_t file = {CU_FILE_HANDLE_TYPE_USERSPACE_FS, {.fd = scratch_file("x", 1)}, NULL};
    CHECK_CUFILE(cuFileHandleRegister(&handle, &file), CU_FILE_IO_NOT_SUPPORTED);
    const CUfileFSOps_t tables[] = {{0}, {.write = write_store}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        file.fs_ops = &tables[i];
        CHECK_CUFILE(cuFileHandleRegister(&handle, &file), CU_FILE_SUCCESS);
        CHECK(cuFileRead(handle, &byte, 1, 0, 0) == 1 && byte == 'x');
    }
    CHECK(cuFileWrite(handle, "y", 1, 0, 0) == 1 && store.bytes[0] == 'y');
}

int main(void) {
    static char host[SIZE];
    use_first_device();
    char *device = allocate_on_device(SIZE);
    CUfileHandle_t handle =
        register_callbacks(&store, &(CUfileFSOps_t){.read = read_store, .write = write_store});
    for (io_way way = 0; way < WAY_COUNT; way++) {
        round_trip(handle, way, device);
        round_trip(handle, way, host);
    }
    failures(handle, device);
    missing_callbacks_mean_the_descriptor();
}
