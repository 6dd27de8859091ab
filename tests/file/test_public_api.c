/* The engine through the public C API, also after the working directory has changed. */
// LINK: cupric cufile
#include "helpers.h"

int main(void) {
    char path[64], text[8] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", scratch_file("abcdef", 6));
    CHECK_EQUAL(chdir("/"), 0);
    use_first_device();
    char *memory = allocate_on_device(8);
    cupric_file *file;
    size_t count;
    uint64_t size;
    CHECK_OK(cupric_file_open(path, CUPRIC_FILE_READ | CUPRIC_FILE_WRITE, &file));
    CHECK_OK(cupric_file_read(file, memory, 8, 2, &count));
    CHECK_EQUAL(count, 4);
    CHECK_OK(cupric_file_write(file, memory, 4, 5));
    CHECK_OK(cupric_file_resize(file, 7));
    CHECK_OK(cupric_file_flush(file));
    CHECK_OK(cupric_file_size(file, &size));
    CHECK_EQUAL(size, 7);
    CHECK_OK(cupric_file_read(file, text, 8, 0, &count));
    CHECK_CONTAINS(text, "abcdecd");
    CHECK_FAILS(cupric_file_read(file, memory, 9, 0, &count), CUPRIC_OUT_OF_RANGE, path);
    count = 1;
    CHECK_FAILS(cupric_file_read(file, NULL, 1, 0, &count), CUPRIC_INVALID_ARGUMENT, "memory is null");
    CHECK_EQUAL(count, 0);
    CHECK_FAILS(cupric_file_write(file, text, 1, (uint64_t)1 << 63), CUPRIC_INVALID_ARGUMENT,
                "offset 9223372036854775808 is too large");
    CHECK_OK(cupric_file_close(file));

    CHECK_OK(cupric_file_open(path, CUPRIC_FILE_READ, &file));
    CHECK_FAILS(cupric_file_write(file, text, 1, 0), CUPRIC_SYSTEM_ERROR, "Bad file descriptor");
    CHECK_OK(cupric_file_close(file));
    CHECK_OK(cupric_file_close(NULL));
}
