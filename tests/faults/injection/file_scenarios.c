/* Opening, registering, and each way to read and write. */
#include "../../file/helpers.h"
#include "scenario.h"

/* Enough for two threads to take several chunks each. The ends are not aligned. */
#define CUFILE_PIECE_KB 64
#define CUFILE_SIZE (5 * CUFILE_PIECE_KB * KIB + 700)
#define PUBLIC_SIZE (600 * KIB + 700)
#define OFFSET 1000

enum { PUBLIC = WAY_COUNT, WAY_MASK = 3, ON_HOST = 4, DIRECT = 8 };

#define CUFILE_STEP(call) STEP((call).err)

static char *contents;

static void make_contents(void) {
    contents = random_bytes(OFFSET + PUBLIC_SIZE, 1);
}

/* The session */

static void open_and_register(int unused) {
    (void)unused;
    static const char json[] =
        "{\"properties\": {\"io_batchsize\": 7}, \"logging\": {\"dir\": \"/nowhere\"}}";
    char path[64];
    int settings = scratch_file(json, strlen(json)), fd = scratch_file(contents, 100);
    snprintf(path, sizeof path, "/proc/self/fd/%d", settings);
    setenv("CUFILE_ENV_PATH_JSON", path, 1);
    use_first_device();
    char *memory = allocate_on_device(100);
    CUstream stream = create_stream();
    CUfileHandle_t handle;
    size_t batch_size = 0;

    plan_arm();
    if (CUFILE_STEP(cuFileDriverOpen())) {
        CHECK_CUFILE(cuFileGetParameterSizeT(CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, &batch_size), 0);
        CHECK_EQUAL(batch_size, 7);
        if (CUFILE_STEP(try_register(fd, &handle)) && CUFILE_STEP(cuFileBufRegister(memory, 100, 0)) &&
            CUFILE_STEP(cuFileStreamRegister(stream, 0)) && SUCCEEDS(cuFileStreamDeregister(stream).err))
            CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);
        CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    }
    plan_disarm();

    CHECK_EQUAL(cuFileUseCount(), 0);
    unsetenv("CUFILE_ENV_PATH_JSON");
    call_cuStreamDestroy(stream);
    call_cuMemFree((CUdeviceptr)memory);
    CHECK(close(settings) == 0 && close(fd) == 0);
}

/* Transfers. Each of these says whether all of the bytes have moved. */

typedef struct {
    CUfileOpcode_t opcode;
    int fd;
    char *memory;
    size_t size;
    CUstream stream;
} request;

static bool move_blocking(const request *r, CUfileHandle_t handle) {
    ssize_t count = transfer_by(BLOCKING, r->opcode, handle, r->memory, r->size, OFFSET, 0);
    CHECK(count < 0 || count == (ssize_t)r->size);
    return SUCCEEDS(count < 0);
}

/* A batch event or a stream result has an error code, and no message to check. */
static bool is_complete(io_way way, ssize_t result, size_t size) {
    if (result == (ssize_t)size)
        return true;
    if (result >= 0 || result == NO_RESULT || !plan_allows_failure())
        FAIL_TEST("a transfer of %zu bytes gives %zd", size, result);
    if (plan->kind == FAULT_EIO || plan->kind == FAULT_ENOSPC)
        CHECK_EQUAL(result, SYSTEM_FAILURE(way, plan->kind == FAULT_EIO ? EIO : ENOSPC));
    return false;
}

/* Small entries, which share their copies, and one for the rest. */
static bool move_in_batch(const request *r, CUfileHandle_t handle) {
    enum { ENTRIES = 12, SMALL = 5000 };
    CUfileIOParams_t entries[ENTRIES];
    CUfileIOEvents_t events[ENTRIES];
    for (size_t i = 0, at = 0; i < ENTRIES; i++, at += SMALL)
        entries[i] = batch_entry(r->opcode, handle, r->memory, i + 1 < ENTRIES ? SMALL : r->size - at,
                                 (off_t)(OFFSET + at), (off_t)at, i);
    CUfileBatchHandle_t batch;
    if (!CUFILE_STEP(cuFileBatchIOSetUp(&batch, ENTRIES)))
        return false;
    unsigned count = ENTRIES;
    bool has_moved = CUFILE_STEP(cuFileBatchIOSubmit(batch, ENTRIES, entries, 0));
    if (has_moved) {
        CHECK_CUFILE(cuFileBatchIOGetStatus(batch, ENTRIES, &count, events, NULL), CU_FILE_SUCCESS);
        CHECK_EQUAL(count, ENTRIES);
        for (size_t i = 0; i < ENTRIES; i++) {
            CHECK_EQUAL(events[i].status, (ssize_t)events[i].ret < 0 ? CUFILE_FAILED : CUFILE_COMPLETE);
            has_moved &=
                is_complete(IN_BATCH, (ssize_t)events[i].ret, entries[(size_t)events[i].cookie].u.batch.size);
        }
    }
    cuFileBatchIODestroy(batch);
    return has_moved;
}

static bool move_in_stream(const request *r, CUfileHandle_t handle) {
    static late_arguments late;
    late = (late_arguments){r->size, OFFSET, 0, 0};
    bool is_queued = SUCCEEDS(try_queue(r->opcode, handle, r->memory, &late, r->stream).err);
    cupric_status waited;
    WITHOUT_FAULTS(waited = call_cuStreamSynchronize(r->stream));
    return SUCCEEDS(waited) && is_queued && is_complete(IN_STREAM, late.result, r->size);
}

static bool move_by_cufile(int way, const request *r) {
    static bool (*const ways[])(const request *, CUfileHandle_t) = {move_blocking, move_in_batch,
                                                                    move_in_stream};
    CUfileHandle_t handle;
    if (!CUFILE_STEP(try_register(r->fd, &handle)))
        return false;
    bool has_moved = RETRIED(ways[way](r, handle));
    cuFileHandleDeregister(handle);
    return has_moved;
}

static bool move_by_path(const request *r) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", r->fd);
    bool is_read = r->opcode == CUFILE_READ;
    cupric_file *file;
    size_t count = r->size;
    uint64_t size = 0;
    if (!STEP(cupric_file_open(path, is_read ? CUPRIC_FILE_READ : CUPRIC_FILE_WRITE | CUPRIC_FILE_CREATE,
                               &file)))
        return false;
    bool has_moved = (is_read ? STEP(cupric_file_read(file, r->memory, r->size, OFFSET, &count))
                              : STEP(cupric_file_resize(file, OFFSET)) &&
                                    STEP(cupric_file_write(file, r->memory, r->size, OFFSET)) &&
                                    STEP(cupric_file_flush(file))) &&
                     STEP(cupric_file_size(file, &size));
    CHECK(!has_moved || (count == r->size && size == OFFSET + r->size));
    return SUCCEEDS(cupric_file_close(file)) && has_moved;
}

/* Reads one file, and writes what it got to another. */
static void copy_file(int variant) {
    int way = variant & WAY_MASK, flags = O_RDWR | (variant & DIRECT ? O_DIRECT : 0);
    size_t size = way == PUBLIC ? PUBLIC_SIZE : CUFILE_SIZE;
    int source = scratch_file(contents, OFFSET + size), target = scratch_file("", 0);
    use_first_device();
    char *memory = variant & ON_HOST ? calloc(1, size) : allocate_on_device(size),
         *written = malloc(size + 1);
    request reading = {CUFILE_READ, reopen(source, flags), memory, size, create_stream()}, writing = reading;
    writing.opcode = CUFILE_WRITE;
    writing.fd = reopen(target, flags);
    CHECK_CUFILE(cuFileSetParameterSizeT(CUFILE_PARAM_PROPERTIES_MAX_DIRECT_IO_SIZE_KB, CUFILE_PIECE_KB), 0);
    CHECK_CUFILE(cuFileSetParameterSizeT(CUFILE_PARAM_EXECUTION_MIN_IO_THRESHOLD_SIZE_KB, CUFILE_PIECE_KB),
                 0);
    CHECK_CUFILE(cuFileDriverOpen(), CU_FILE_SUCCESS);

    plan_arm();
    bool has_read = way == PUBLIC ? move_by_path(&reading) : move_by_cufile(way, &reading);
    bool has_written = has_read && (way == PUBLIC ? move_by_path(&writing) : move_by_cufile(way, &writing));
    /* A stream that has failed does not wait for its transfers. */
    while (cuFileDriverClose().err == CU_FILE_DRIVER_CLOSING)
        CHECK(context_has_failed());
    plan_disarm();

    if (has_read && !context_has_failed())
        check_memory(memory, contents + OFFSET, size);
    if (has_written) {
        CHECK_EQUAL(pread(target, written, size + 1, OFFSET), size);
        CHECK(memcmp(written, contents + OFFSET, size) == 0);
    }
    if (variant & ON_HOST)
        free(memory);
    else
        call_cuMemFree((CUdeviceptr)memory);
    free(written);
    call_cuStreamDestroy(reading.stream);
    CHECK(close(source) == 0 && close(target) == 0 && close(reading.fd) == 0 && close(writing.fd) == 0);
}

/* On ext4 and XFS, another thread flushes this while it is written. */
static void write_at_length(int unused) {
    (void)unused;
    const size_t size = 64 * MIB;
    char *memory = calloc(1, size), tail[4];
    request writing = {CUFILE_WRITE, scratch_file("", 0), memory, size, NULL};
    memcpy(memory + size - sizeof tail, "end", sizeof tail);
    plan_arm();
    if (move_by_path(&writing)) {
        CHECK_EQUAL(pread(writing.fd, tail, sizeof tail, OFFSET + size - sizeof tail), sizeof tail);
        CHECK_CONTAINS(tail, "end");
    }
    free(memory);
    CHECK_EQUAL(close(writing.fd), 0);
}

static bool replace(const char *path, const char *memory, unsigned flags) {
    cupric_file *file;
    if (!SUCCEEDS(cupric_file_open(path, CUPRIC_FILE_WRITE | CUPRIC_FILE_REPLACE, &file)))
        return false;
    bool is_done = SUCCEEDS(cupric_file_write(file, memory, PUBLIC_SIZE, 0)) &&
                   SUCCEEDS(cupric_file_commit(file, flags));
    CHECK_OK(cupric_file_close(file));
    return is_done;
}

/* The folder ends with one file, which is wholly old or wholly new. */
static void replace_file(int flags) {
    char folder[] = "cupric-test-XXXXXX", path[64], *found = malloc(PUBLIC_SIZE + 1);
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/file", folder);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(write(fd, "old", 3) == 3 && close(fd) == 0);

    plan_arm();
    bool is_done = RETRIED(replace(path, contents, (unsigned)flags));
    plan_disarm();

    ssize_t size = read(fd = open(path, O_RDONLY), found, PUBLIC_SIZE + 1);
    if (size == 3)
        CHECK(!is_done && memcmp(found, "old", 3) == 0);
    else
        CHECK(size == PUBLIC_SIZE && memcmp(found, contents, PUBLIC_SIZE) == 0);
    CHECK(size == 3 || is_done || strstr(cupric_error_message(), "cannot flush its folder"));
    CHECK(close(fd) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
    free(found);
}

#define COPY(name, variant) \
    { name, copy_file, variant, make_contents, false }
#define EITHER_MEMORY(name, variant) COPY(name "-device", variant), COPY(name "-host", (variant) | ON_HOST)
#define ANY_FILE(name, way) EITHER_MEMORY(name, way), EITHER_MEMORY(name "-direct", (way) | DIRECT)

const scenario file_scenarios[] = {
    {"open", open_and_register, 0, make_contents, false},
    ANY_FILE("blocking", BLOCKING),
    ANY_FILE("batch", IN_BATCH),
    ANY_FILE("stream", IN_STREAM),
    EITHER_MEMORY("file", PUBLIC),
    {"replace", replace_file, 0, make_contents, false},
    {"replace-flushed", replace_file, CUPRIC_COMMIT_FLUSH, make_contents, false},
    {"long-write", write_at_length, 0, NULL, true},
    {0}};
