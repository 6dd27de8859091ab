/* Random reads and writes, for each kind of memory and descriptor, agree with a model of the file and the
 * memory, including every byte around them. */
#include "file_support.h"

#define SPAN (9 * MIB)
#define ROUNDS 40

static unsigned seed = 2026;
static char *file_model, *memory_model, *scratch;
static size_t file_size;

/* Sizes of every magnitude, often on a block's edge or next to it. */
static size_t pick(size_t limit) {
    size_t value = (size_t)rand_r(&seed) % (limit + 1);
    if (rand_r(&seed) % 2)
        value >>= rand_r(&seed) % 24;
    if (rand_r(&seed) % 2)
        value = value / 4096 * 4096 + (rand_r(&seed) % 4 == 0);
    return min_size(value, limit);
}

static void transfer_once(int plain_fd, CUfileHandle_t reader, CUfileHandle_t writer, char *memory) {
    size_t size = pick(SPAN), offset = pick(SPAN - size), base_offset = pick(SPAN - size);
    fill_random(memory_model + base_offset, size, &seed);
    copy_memory(memory, memory_model, SPAN);
    if (rand_r(&seed) % 3 == 0) {
        CHECK_EQUAL(cuFileWrite(writer, memory, size, offset, base_offset), size);
        memcpy(file_model + offset, memory_model + base_offset, size);
        file_size = size ? max_size(file_size, offset + size) : file_size;
        CHECK_EQUAL(pread(plain_fd, scratch, SPAN + 1, 0), file_size);
        CHECK(memcmp(scratch, file_model, file_size) == 0);
    } else {
        size_t expected = offset < file_size ? min_size(size, file_size - offset) : 0;
        CHECK_EQUAL(cuFileRead(reader, memory, size, offset, base_offset), expected);
        memcpy(memory_model + base_offset, file_model + offset, expected);
        check_memory(memory, memory_model, SPAN);
    }
}

static void exercise(char *memory, int flags) {
    memset(file_model, 0, SPAN);
    file_size = SPAN / 2 + 123;
    fill_random(file_model, file_size, &seed);
    int fd = scratch_file(file_model, file_size);
    int read_fd = reopen(fd, O_RDONLY | flags), write_fd = reopen(fd, O_WRONLY | flags);
    CUfileHandle_t reader = register_file(read_fd), writer = register_file(write_fd);
    for (int round = 0; round < ROUNDS; round++)
        transfer_once(fd, reader, writer, memory);

    CHECK_EQUAL(lseek(read_fd, 0, SEEK_CUR), 0);
    CHECK_EQUAL(fcntl(write_fd, F_GETFL) & O_DIRECT, flags);
    cuFileHandleDeregister(reader);
    cuFileHandleDeregister(writer);
    CHECK(close(read_fd) == 0 && close(write_fd) == 0 && close(fd) == 0);
}

int main(void) {
    cupric_device *device = use_first_device();
    file_model = random_bytes(SPAN, 1);
    memory_model = random_bytes(SPAN, 2);
    scratch = random_bytes(SPAN + 1, 3);
    cupric_buffer *pooled;
    void *pinned, *plain = aligned_alloc(4096, SPAN), *registered = allocate_on_device(SPAN);
    CHECK_OK(cupric_buffer_create(device, SPAN, cupric_stream_default(), &pooled));
    CHECK_OK(call_cuMemAllocHost(&pinned, SPAN));
    CHECK_CUFILE(cuFileBufRegister(registered, SPAN, 0), CU_FILE_SUCCESS);

    void *kinds[] = {allocate_on_device(SPAN), registered, cupric_buffer_address(pooled), pinned, plain};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        exercise(kinds[i], 0);
        exercise(kinds[i], O_DIRECT);
    }
    cupric_buffer_release(pooled);
    free(plain);
}
