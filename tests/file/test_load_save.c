/* cupric_file_load, cupric_file_load_size and cupric_file_save. */
// LINK: cupric cufile
#include "helpers.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define OPTIONS(...) (&(cupric_transfer_options){.struct_size = sizeof(cupric_transfer_options), __VA_ARGS__})
#define SPAN(address, size) (&(cupric_span){(void *)(address), size})

static char folder[] = "cupric-test-XXXXXX", path[64];

static void put(const char *text) {
    CHECK_OK(cupric_file_save(path, SPAN(text, strlen(text)), 1, NULL, NULL));
}

static void check_file(const char *expected) {
    char actual[64] = "";
    int fd = open(path, O_RDONLY);
    CHECK_EQUAL(read(fd, actual, sizeof actual - 1), strlen(expected));
    CHECK_CONTAINS(actual, expected);
    close(fd);
}

static cupric_file *open_to_read(const char *name) {
    cupric_file *file;
    CHECK_OK(cupric_file_open(name, CUPRIC_FILE_READ, &file));
    return file;
}

static void loads(void) {
    put("0123456789");
    cupric_file *file = open_to_read(path);
    char host[8] = "", *device = allocate_on_device(8);
    const cupric_span two[] = {{host, 2}, {device, 3}};
    CHECK_OK(cupric_file_load(file, two, 2, OPTIONS(.offset = 4)));
    CHECK_CONTAINS(host, "45");
    check_memory(device, "678", 3);

    const cupric_file_range ranges[] = {{8, 2}, {1, 3}, {4, 1}, {0, 0}};
    CHECK_OK(cupric_file_load(file, two, 2, OPTIONS(.ranges = ranges, .range_count = 2)));
    CHECK_CONTAINS(host, "89");
    check_memory(device, "123", 3);

    copy_memory(device, "........", 8);
    const cupric_transfer_options *packed =
        OPTIONS(.ranges = ranges, .range_count = 4, .flags = CUPRIC_TRANSFER_PACKED);
    CHECK_OK(cupric_file_load(file, SPAN(device, 8), 1, packed));
    check_memory(device, "891234..", 8);

    size_t size;
    CHECK_OK(cupric_file_load_size(file, packed, &size));
    CHECK_EQUAL(size, 6);
    CHECK_OK(cupric_file_load_size(file, NULL, &size));
    CHECK_EQUAL(size, 10);
    CHECK_OK(cupric_file_load_size(file, OPTIONS(.offset = 7), &size));
    CHECK_EQUAL(size, 3);
    CHECK_OK(cupric_file_load_size(file, OPTIONS(.ranges = ranges), &size));
    CHECK_EQUAL(size, 0);
    CHECK_OK(cupric_file_load(file, NULL, 0, NULL));
    CHECK_OK(cupric_file_close(file));
    CHECK_OK(call_cuMemFree((CUdeviceptr)device));
}

static void end_of_file(void) {
    put("0123456789");
    cupric_file *file = open_to_read(path);
    static char memory[1 << 16];
    size_t size;
    const cupric_span two[] = {{memory, 4}, {memory + 4, 7}};
    CHECK_FAILS(cupric_file_load(file, two, 2, NULL), CUPRIC_END_OF_FILE,
                "7 bytes at offset 4 run past its end, at 10");
    CHECK_EQUAL(memory[0], 0);
    CHECK_FAILS(cupric_file_load_size(file, OPTIONS(.offset = 11), &size), CUPRIC_END_OF_FILE,
                "past its end");
    CHECK_OK(cupric_file_close(file));

    file = open_to_read("/proc/version");
    CHECK_FAILS(cupric_file_load_size(file, NULL, &size), CUPRIC_INVALID_ARGUMENT,
                "does not report its size");
    CHECK_OK(cupric_file_load(file, SPAN(memory, 5), 1, NULL));
    CHECK_CONTAINS(memory, "Linux");
    CHECK_FAILS(cupric_file_load(file, SPAN(memory, sizeof memory), 1, NULL), CUPRIC_END_OF_FILE,
                "past its end");
    CHECK_OK(cupric_file_close(file));
}

static ino_t inode(void) {
    struct stat facts;
    CHECK_EQUAL(stat(path, &facts), 0);
    return facts.st_ino;
}

static void saves(void) {
    put("0123456789");
    ino_t first = inode();
    size_t size;
    CHECK_OK(cupric_file_save(path, SPAN("ab", 2), 1, OPTIONS(.flags = CUPRIC_TRANSFER_AT_OFFSET), NULL));
    CHECK_OK(
        cupric_file_save(path, SPAN("cd", 2), 1, OPTIONS(.offset = 9, .flags = CUPRIC_TRANSFER_FLUSH), NULL));
    const cupric_file_range ranges[] = {{6, 1}, {3, 2}};
    CHECK_OK(cupric_file_save(path, SPAN("efgh", 4), 1,
                              OPTIONS(.ranges = ranges, .range_count = 2, .flags = CUPRIC_TRANSFER_PACKED),
                              &size));
    CHECK_EQUAL(size, 3);
    CHECK_OK(cupric_file_save(path, NULL, 0, OPTIONS(.ranges = ranges), NULL));
    check_file("ab2fg5e78cd");
    CHECK_EQUAL(inode(), first);

    char *device = allocate_on_device(3);
    copy_memory(device, "new", 3);
    const cupric_span two[] = {{"a ", 2}, {device, 3}};
    CHECK_OK(cupric_file_save(path, two, 2, OPTIONS(.flags = CUPRIC_TRANSFER_FLUSH), &size));
    CHECK_EQUAL(size, 5);
    CHECK(inode() != first);
    /* This fails only after its first span has been written. */
    const cupric_span too_long[] = {{"lost", 4}, {device, 1 << 30}};
    CHECK_FAILS(cupric_file_save(path, too_long, 2, NULL, NULL), CUPRIC_OUT_OF_RANGE, "device allocation");
    CHECK_EQUAL(cupric_error_code(), 0);
    check_file("a new");
    CHECK_OK(call_cuMemFree((CUdeviceptr)device));
}

static void mistakes(void) {
    put("kept");
    const cupric_file_range ranges[] = {{0, 2}, {2, 2}};
    const cupric_span two[] = {{"ab", 2}, {"c", 1}};
    const struct {
        size_t count;
        const cupric_transfer_options *options;
        cupric_status status;
        const char *message;
    } cases[] = {
        {2, OPTIONS(.offset = 1, .ranges = ranges), CUPRIC_INVALID_ARGUMENT, "not both"},
        {2, OPTIONS(.range_count = 2), CUPRIC_INVALID_ARGUMENT, "ranges is null"},
        {2, OPTIONS(.ranges = ranges, .range_count = 1), CUPRIC_INVALID_ARGUMENT, "1 ranges for a list of 2"},
        {2, OPTIONS(.ranges = ranges, .range_count = 2), CUPRIC_INVALID_ARGUMENT, "range 1 has 2 bytes"},
        {2, OPTIONS(.flags = CUPRIC_TRANSFER_PACKED), CUPRIC_INVALID_ARGUMENT, "one span, not 2"},
        {1, OPTIONS(.ranges = ranges, .range_count = 2, .flags = CUPRIC_TRANSFER_PACKED),
         CUPRIC_INVALID_ARGUMENT, "the ranges have 4 bytes, but the memory has 2"},
        {1, OPTIONS(.offset = INT64_MAX - 1), CUPRIC_INVALID_ARGUMENT, "beyond any file"},
        {1, OPTIONS(.offset = UINT64_MAX), CUPRIC_INVALID_ARGUMENT, "beyond any file"},
        {1, OPTIONS(.flags = 1 << 20), CUPRIC_UNSUPPORTED, "unknown transfer flags 0x100000"},
        {1, &(cupric_transfer_options){0}, CUPRIC_INVALID_ARGUMENT, "struct_size is 0"},
    };
    cupric_file *file = open_to_read(path);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_FAILS(cupric_file_save(path, two, cases[i].count, cases[i].options, NULL), cases[i].status,
                    cases[i].message);
        CHECK_FAILS(cupric_file_load(file, two, cases[i].count, cases[i].options), cases[i].status,
                    cases[i].message);
    }
    CHECK_FAILS(cupric_file_save(path, SPAN(NULL, 1), 1, NULL, NULL), CUPRIC_INVALID_ARGUMENT,
                "memory is null");
    CHECK_FAILS(cupric_file_save(path, NULL, 1, NULL, NULL), CUPRIC_INVALID_ARGUMENT, "source is null");
    CHECK_FAILS(cupric_file_save(NULL, two, 1, NULL, NULL), CUPRIC_INVALID_ARGUMENT, "path is null");
    CHECK_FAILS(cupric_file_load(file, NULL, 1, NULL), CUPRIC_INVALID_ARGUMENT, "into is null");
    CHECK_FAILS(cupric_file_load(NULL, two, 1, NULL), CUPRIC_INVALID_ARGUMENT, "file is null");
    CHECK_FAILS(cupric_file_load_size(file, NULL, NULL), CUPRIC_INVALID_ARGUMENT, "size is null");
    CHECK_OK(cupric_file_close(file));
    check_file("kept");
}

static void options_of_other_releases(void) {
    put("0123");
    const uint64_t shorter[] = {16, 1};
    CHECK_OK(cupric_file_save(path, SPAN("a", 1), 1, (const void *)shorter, NULL));
    struct {
        cupric_transfer_options known;
        size_t later;
    } longer = {.known = {.struct_size = sizeof longer, .offset = 2}};
    CHECK_OK(cupric_file_save(path, SPAN("b", 1), 1, &longer.known, NULL));
    longer.later = 1;
    CHECK_FAILS(cupric_file_save(path, SPAN("c", 1), 1, &longer.known, NULL), CUPRIC_UNSUPPORTED,
                "later Cupric");
    check_file("0ab3");
}

static void mapping_of_the_same_file(void) {
    put("0123456789");
    int fd = open(path, O_RDWR);
    char *mapped = mmap(NULL, 10, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(mapped != MAP_FAILED);
    cupric_file *file = open_to_read(path);
    CHECK_FAILS(cupric_file_save(path, SPAN(mapped, 6), 1, OPTIONS(.offset = 2), NULL),
                CUPRIC_INVALID_ARGUMENT, "is a mapping of this file");
    CHECK_FAILS(cupric_file_load(file, SPAN(mapped + 2, 6), 1, NULL), CUPRIC_INVALID_ARGUMENT,
                "is a mapping of this file");
    CHECK_OK(cupric_file_save(path, SPAN(mapped, 2), 1, OPTIONS(.offset = 8), NULL));
    check_file("0123456701");

    /* The check would refuse this, though the order of the ranges makes it safe. */
    const cupric_file_range ranges[] = {{2, 1}, {1, 1}};
    const cupric_span shifted[] = {{mapped + 1, 1}, {mapped, 1}};
    cupric_transfer_options *options = OPTIONS(.ranges = ranges, .range_count = 2);
    CHECK_FAILS(cupric_file_save(path, shifted, 2, options, NULL), CUPRIC_INVALID_ARGUMENT, "is a mapping");
    options->flags = CUPRIC_TRANSFER_NOT_MAPPED;
    CHECK_OK(cupric_file_save(path, shifted, 2, options, NULL));

    const cupric_span with_header[] = {{"head", 4}, {mapped, 10}};
    CHECK_OK(cupric_file_save(path, with_header, 2, NULL, NULL));
    check_file("head0013456701");
    CHECK_OK(cupric_file_close(file));
    munmap(mapped, 10);
    close(fd);
}

typedef struct {
    char memory[4];
    int waits;
    cupric_status wait_status;
    bool stops;
} script;

static cupric_status fill_memory(void *data) {
    script *self = data;
    self->waits++;
    memcpy(self->memory, "late", 4);
    return self->wait_status;
}

static bool stop_if_told(void *data) {
    return ((script *)data)->stops;
}

static void callbacks(void) {
    unlink(path);
    script steps = {.wait_status = CUPRIC_INVALID_STATE};
    const cupric_span *source = SPAN(steps.memory, 4);
    const cupric_transfer_options *options = OPTIONS(.flags = CUPRIC_TRANSFER_AT_OFFSET, .wait = fill_memory,
                                                     .should_stop = stop_if_told, .data = &steps);
    CHECK_FAILS(cupric_file_save(path, SPAN(NULL, 4), 1, options, NULL), CUPRIC_INVALID_ARGUMENT, "null");
    CHECK_EQUAL(steps.waits, 0);
    CHECK_EQUAL(cupric_file_save(path, source, 1, options, NULL), CUPRIC_INVALID_STATE);
    steps = (script){.stops = true};
    CHECK_FAILS(cupric_file_save(path, source, 1, options, NULL), CUPRIC_SYSTEM_ERROR, "stopped");
    CHECK_EQUAL(cupric_error_code(), EINTR);
    CHECK(access(path, F_OK) < 0);
    steps = (script){0};
    CHECK_OK(cupric_file_save(path, source, 1, options, NULL));
    CHECK_EQUAL(steps.waits, 1);
    check_file("late");
}

int main(int argc, char **argv) {
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/data", folder);
    use_first_device();
    CASE(loads);
    CASE(end_of_file);
    CASE(saves);
    CASE(mistakes);
    CASE(options_of_other_releases);
    CASE(mapping_of_the_same_file);
    CASE(callbacks);
    CHECK_EQUAL(unlink(path), 0);
    CHECK_EQUAL(rmdir(folder), 0);
}
