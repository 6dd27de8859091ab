/* One thread takes away what the others are using. Each of their calls moves the right bytes, or is refused
 * with the code that says why. */
// LINK: cupric cufile
// MARKERS: races
#include "races.h"

enum { CASES = 6, FEWEST_ROUNDS = 40, CAPACITY = 8 };

static int original;
static _Atomic(CUfileHandle_t) handle;
static char *memories[USERS];

/* The race. It goes on until some calls have been served and some refused. */

static struct {
    bool (*use)(int user); /* gives false for a refusal */
    void (*disturb)(void);
    atomic_size_t served, refused;
    atomic_bool is_over;
} current;

static void take_part(int index) {
    use_first_device();
    if (index < USERS) {
        while (!current.is_over) {
            bool is_served = current.use(index);
            ++*(is_served ? &current.served : &current.refused);
            if (!is_served)
                pause_at_random();
        }
        return;
    }
    for (quota left = quota_of(FEWEST_ROUNDS, CASES);
         quota_continues(&left) || current.served < FEWEST_ROUNDS || !current.refused; pause_at_random())
        current.disturb();
    current.is_over = true;
}

static void run_race(const char *name, bool (*use)(int), void (*disturb)(void)) {
    current.use = use;
    current.disturb = disturb;
    current.served = current.refused = 0;
    current.is_over = false;
    run_together(USERS + 1, take_part);
    check_file(original, contents);
    printf("%s: %zu calls served, %zu refused\n", name, current.served, current.refused);
}

#define RACE(use, disturb) run_race(__func__, use, disturb)

/* The driver */

static bool use_handle(int user) {
    io_way way = (io_way)below(WAY_COUNT);
    int code = transfer_at_random(way, handle, memories[user]);
    if (code && way == IN_BATCH)
        CHECK(code == CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR || code == CU_FILE_INTERNAL_ERROR);
    else if (code)
        CHECK_EQUAL(code, CU_FILE_HANDLE_NOT_REGISTERED);
    return !code;
}

static bool use_handle_now_and_then(int user) {
    pause_at_random();
    return use_handle(user);
}

static void close_driver(void) {
    CUfileStatsLevel3_t stats;
    CHECK_CUFILE(cuFileSetStatsLevel(3), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileGetStatsL3(&stats), CU_FILE_SUCCESS);
    CUfileOpError code = cuFileDriverClose().err;
    if (code == CU_FILE_DRIVER_CLOSING)
        return;
    CHECK_EQUAL(code, CU_FILE_SUCCESS);
    pause_at_random();
    handle = register_file(original);
}

static void driver_closes(void) {
    RACE(use_handle_now_and_then, close_driver);
    CHECK_EQUAL(cuFileUseCount(), 1);
}

/* A handle. Its descriptor's number goes to another file at once, as it would in a server. */

static int borrowed, bystander;

static void replace_handle(void) {
    cuFileHandleDeregister(handle);
    CHECK_EQUAL(dup2(bystander, borrowed), borrowed);
    pause_at_random();
    CHECK_EQUAL(dup2(original, borrowed), borrowed);
    handle = register_file(borrowed);
}

static void handle_goes(void) {
    CUfileHandle_t kept = handle;
    char *other = random_bytes(FILE_SIZE, 2);
    bystander = scratch_file(other, FILE_SIZE);
    handle = register_file(borrowed = dup(original));
    RACE(use_handle, replace_handle);
    check_file(bystander, other);
    cuFileHandleDeregister(handle);
    handle = kept;
    free(other);
}

/* A buffer's registration */

static bool use_buffer(int user) {
    io_way way = (io_way)below(WAY_COUNT);
    int code = transfer_at_random(way, handle, memories[user]);
    if (code)
        CHECK_EQUAL(code, way == IN_STREAM ? CU_FILE_INVALID_MAPPING_SIZE : CU_FILE_INVALID_MAPPING_RANGE);
    return !code;
}

static void register_for_a_moment(void) {
    void *memory = memories[below(USERS)];
    CHECK_CUFILE(cuFileBufRegister(memory, any_size(12), 0), CU_FILE_SUCCESS);
    pause_at_random();
    CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);
}

static void buffer_goes(void) {
    RACE(use_buffer, register_for_a_moment);
}

/* A batch, in which any user may collect another's event. An entry's cookie names a part of the memory, which
 * is free again once its event has come or its batch has gone. */

enum { PARTS = 32, PART = ROOM / PARTS };
static _Atomic(CUfileBatchHandle_t) batch;
static struct {
    _Atomic(CUfileBatchHandle_t) holder;
    size_t offset;
} parts[PARTS];
static pthread_rwlock_t freeing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void submit_part(CUfileBatchHandle_t target) {
    size_t at = below(PARTS);
    if (!atomic_compare_exchange_strong(&parts[at].holder, &(CUfileBatchHandle_t){NULL}, target))
        return;
    parts[at].offset = below(ROOM);
    CUfileIOParams_t entry =
        batch_entry(CUFILE_READ, handle, *memories, PART, (off_t)parts[at].offset, (off_t)(at * PART), at);
    CUfileOpError code = cuFileBatchIOSubmit(target, 1, &entry, 0).err;
    CHECK(code == CU_FILE_SUCCESS || code == CU_FILE_BATCH_FULL || code == CU_FILE_INVALID_VALUE);
    if (code)
        parts[at].holder = NULL;
}

static bool collect_parts(CUfileBatchHandle_t target) {
    CUfileIOEvents_t events[CAPACITY];
    unsigned count = CAPACITY;
    CUfileOpError code = cuFileBatchIOGetStatus(target, (unsigned)below(CAPACITY), &count, events, NULL).err;
    CHECK(code == CU_FILE_SUCCESS || code == CU_FILE_INVALID_VALUE);
    for (unsigned i = 0; !code && i < count; i++) {
        size_t at = (size_t)events[i].cookie;
        CHECK_EQUAL(events[i].status, events[i].ret == PART ? CUFILE_COMPLETE : CUFILE_CANCELED);
        if (events[i].status == CUFILE_COMPLETE)
            check_bytes(*memories + at * PART, contents + parts[at].offset, PART);
        CHECK(atomic_exchange(&parts[at].holder, NULL) == target);
    }
    return !code;
}

static bool use_batch(int user) {
    (void)user;
    pthread_rwlock_rdlock(&freeing);
    CUfileBatchHandle_t target = batch;
    for (size_t left = 1 + below(4); left > 0; left--)
        submit_part(target);
    bool is_served = collect_parts(target);
    pthread_rwlock_unlock(&freeing);
    return is_served;
}

static void cancel_or_destroy(void) {
    if (below(2)) {
        CHECK_CUFILE(cuFileBatchIOCancel(batch), CU_FILE_SUCCESS);
        return;
    }
    cuFileBatchIODestroy(batch);
    pthread_rwlock_wrlock(&freeing);
    for (size_t i = 0; i < PARTS; i++)
        parts[i].holder = NULL;
    batch = create_batch(CAPACITY);
    pthread_rwlock_unlock(&freeing);
}

static void batch_goes(void) {
    batch = create_batch(CAPACITY);
    RACE(use_batch, cancel_or_destroy);
    cuFileBatchIODestroy(batch);
}

/* A stream, which is deregistered under its users and destroyed with their transfers still queued. Using a
 * destroyed one would be undefined in the driver, so a lock keeps submissions from that. */

static CUstream stream;

static bool use_stream(int user) {
    late_arguments late = {size_for(IN_STREAM), (off_t)below(ROOM), 0, 0};
    CUevent passed;
    CHECK_OK(call_cuEventCreate(&passed, 0));
    pthread_rwlock_rdlock(&freeing);
    bool has_stream = stream != NULL;
    if (has_stream) {
        QUEUE(CUFILE_READ, handle, memories[user], &late, stream);
        CHECK_OK(call_cuEventRecord(passed, stream));
    }
    pthread_rwlock_unlock(&freeing);
    CHECK_OK(call_cuEventSynchronize(passed));
    CHECK_OK(call_cuEventDestroy(passed));
    if (has_stream) {
        CHECK_EQUAL(late.result, late.size);
        check_bytes(memories[user], contents + late.offset, late.size);
    }
    return has_stream;
}

static void set_stream(CUstream next) {
    pthread_rwlock_wrlock(&freeing);
    stream = next;
    pthread_rwlock_unlock(&freeing);
}

static void lend_stream(void) {
    CUstream made = create_stream();
    set_stream(made);
    CHECK_CUFILE(cuFileStreamRegister(made, (unsigned)below(16)), CU_FILE_SUCCESS);
    pause_at_random();
    CHECK_CUFILE(cuFileStreamDeregister(made), CU_FILE_SUCCESS);
    set_stream(NULL);
    CHECK_OK(call_cuStreamDestroy(made));
}

static void stream_goes(void) {
    RACE(use_stream, lend_stream);
}

/* A context, with the staging buffers and other state that the engine keeps for it. The next context may get
 * the same address. */

static CUcontext context;

static void use_context(int user) {
    CHECK_OK(call_cuCtxSetCurrent(context));
    void *memory = allocate_on_device(ROOM);
    for (int i = 0; i < WAY_COUNT; i++)
        CHECK_EQUAL(transfer_at_random((io_way)((user + i) % WAY_COUNT), handle, memory), 0);
    CHECK_OK(call_cuCtxSetCurrent(NULL));
}

static void context_goes(void) {
    size_t rounds = 0;
    for (quota left = quota_of(3, CASES); quota_continues(&left); rounds++) {
        CHECK_OK(call_cuCtxCreate(&context, NULL, 0, 0));
        run_together(USERS, use_context);
        CHECK_OK(call_cuCtxDestroy(context));
    }
    printf("%s: %zu contexts\n", __func__, rounds);
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    use_first_device();
    handle = register_file(original = full_file());
    for (int i = 0; i < USERS; i++)
        memories[i] = allocate_on_device(ROOM);

    CASE(driver_closes);
    CASE(handle_goes);
    CASE(buffer_goes);
    CASE(batch_goes);
    CASE(stream_goes);
    CASE(context_goes);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}
