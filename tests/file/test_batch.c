/* Batches run in the background, and deliver each entry's event once. */
// LINK: cupric cufile
#include "../support/threads.h"
#include "helpers.h"

#include <limits.h>
#include <semaphore.h>

#define PART ((size_t)5003)
#define ENTRIES 128

static char *contents, *memory;
static CUfileHandle_t handle, held;
static CUfileIOParams_t entries[ENTRIES];
static CUfileIOEvents_t events[ENTRIES];

/* A file whose reads wait until the test lets them go. */
static sem_t started, permits;
static atomic_int reads_finished;

static ssize_t held_read(const void *object, char *to, size_t size, loff_t offset,
                         const cufileRDMAInfo_t *rdma) {
    (void)object, (void)rdma;
    sem_post(&started);
    sem_wait(&permits);
    memcpy(to, contents + offset, size);
    reads_finished++;
    return (ssize_t)size;
}

static void permit(int reads) {
    while (reads-- > 0)
        sem_post(&permits);
}

static CUfileBatchHandle_t submit_all(CUfileBatchHandle_t batch, CUfileHandle_t file, unsigned count) {
    sem_init(&started, 0, 0);
    sem_init(&permits, 0, 0);
    reads_finished = 0;
    CHECK_OK(call_cuMemsetD8((CUdeviceptr)memory, 0, ENTRIES * PART));
    CHECK_OK(call_cuCtxSynchronize());
    for (size_t i = 0; i < count; i++)
        entries[i] = batch_entry(CUFILE_READ, file, memory, PART, i * PART, i * PART, i);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, count, entries, 0), CU_FILE_SUCCESS);
    memset(entries, 0xFF, sizeof entries);
    return batch;
}

static unsigned collect(CUfileBatchHandle_t batch, unsigned fewest, unsigned room, struct timespec *timeout) {
    CHECK_CUFILE(cuFileBatchIOGetStatus(batch, fewest, &room, events, timeout), CU_FILE_SUCCESS);
    return room;
}

static void each_cookie_comes_once(void) {
    CUfileBatchHandle_t batch = create_batch(ENTRIES);
    for (int reuse = 0; reuse < 3; reuse++) {
        bool is_seen[ENTRIES] = {0};
        submit_all(batch, handle, ENTRIES);
        for (unsigned total = 0, count; total < ENTRIES; total += count) {
            count = collect(batch, 1, 7, NULL);
            CHECK(count >= 1 && count <= 7);
            for (unsigned i = 0; i < count; i++) {
                size_t cookie = (size_t)events[i].cookie;
                CHECK(events[i].status == CUFILE_COMPLETE && events[i].ret == PART && !is_seen[cookie]);
                is_seen[cookie] = true;
                check_memory(memory + cookie * PART, contents + cookie * PART, PART);
            }
        }
        CHECK_EQUAL(collect(batch, 1, ENTRIES, NULL), 0);
    }
    cuFileBatchIODestroy(batch);
}

static void submit_and_poll_do_not_wait(void) {
    CUfileBatchHandle_t batch = submit_all(create_batch(3), held, 2);
    sem_wait(&started);
    CHECK_EQUAL(collect(batch, 2, 2, &(struct timespec){0, 0}), 0);
    CHECK_EQUAL(collect(batch, 0, 2, NULL), 0);
    CHECK_EQUAL(collect(batch, 1, 2, &(struct timespec){0, 20000000}), 0);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_DRIVER_CLOSING);

    entries[0] = entries[1] = batch_entry(CUFILE_READ, handle, memory, 1, 0, 0, 77);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 2, entries, 0), CU_FILE_BATCH_FULL);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 1, entries, 0), CU_FILE_SUCCESS);
    CHECK_EQUAL(collect(batch, 1, 3, NULL), 1);
    CHECK_EQUAL(events[0].cookie, 77);
    permit(2);
    CHECK_EQUAL(collect(batch, 2, 2, &(struct timespec){5000, LONG_MAX}), 2);
    cuFileBatchIODestroy(batch);
}

static void cancel_spares_what_runs(void) {
    CUfileBatchHandle_t batch = submit_all(create_batch(ENTRIES), held, ENTRIES);
    sem_wait(&started);
    CHECK_CUFILE(cuFileBatchIOCancel(batch), CU_FILE_SUCCESS);
    permit(ENTRIES);
    CHECK_EQUAL(collect(batch, ENTRIES, ENTRIES, NULL), ENTRIES);
    static const char zeros[PART];
    int completed = 0;
    for (unsigned i = 0; i < ENTRIES; i++) {
        size_t at = (size_t)events[i].cookie * PART;
        bool is_complete = events[i].status == CUFILE_COMPLETE;
        CHECK(is_complete ? events[i].ret == PART
                          : events[i].status == CUFILE_CANCELED && events[i].ret == 0);
        check_memory(memory + at, is_complete ? contents + at : zeros, PART);
        completed += is_complete;
    }
    CHECK(completed == reads_finished && completed > 0 && completed < ENTRIES);
    CHECK_EQUAL(collect(submit_all(batch, handle, 2), 2, 2, NULL), 2);
    cuFileBatchIODestroy(batch);
}

static void *permit_later(void *unused) {
    usleep(30000);
    permit(ENTRIES);
    return unused;
}

static void destroy_drains(void) {
    CUfileBatchHandle_t batch = submit_all(create_batch(ENTRIES), held, ENTRIES);
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, permit_later, NULL), 0);
    cuFileBatchIODestroy(batch);
    CHECK_EQUAL(reads_finished, ENTRIES);
    check_memory(memory, contents, ENTRIES * PART);
    pthread_join(thread, NULL);

    CHECK_CUFILE(cuFileBatchIOGetStatus(batch, 0, &(unsigned){1}, events, NULL), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBatchIOCancel(batch), CU_FILE_INVALID_VALUE);
    cuFileBatchIODestroy(batch);
    cuFileBatchIODestroy(NULL);
}

static void deregistering_drains(void) {
    CUfileHandle_t leaving = register_callbacks(NULL, &(CUfileFSOps_t){.read = held_read});
    CUfileBatchHandle_t batch = submit_all(create_batch(ENTRIES), leaving, ENTRIES);
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, permit_later, NULL), 0);
    cuFileHandleDeregister(leaving);
    CHECK_EQUAL(collect(batch, 0, ENTRIES, NULL), ENTRIES);
    check_memory(memory, contents, ENTRIES * PART);
    pthread_join(thread, NULL);
    cuFileBatchIODestroy(batch);
}

/* Neighbours in one submission fail, fall short or succeed each on its own. */
static void entries_end_independently(void) {
    const off_t end = ENTRIES * PART;
    CUfileHandle_t write_only = register_file(reopen(scratch_file("x", 1), O_WRONLY));
    const struct {
        CUfileHandle_t file;
        off_t offset, base_offset;
        ssize_t outcome;
    } cases[] = {{handle, 0, 0, PART},
                 {handle, end - 7, PART, 7},
                 {handle, end, 2 * PART, 0},
                 {write_only, 0, 3 * PART, -EBADF},
                 {handle, -1, 4 * PART, -CU_FILE_INVALID_VALUE},
                 {handle, 0, end - 1, -CU_FILE_CUDA_POINTER_RANGE_ERROR},
                 {handle, 9, 5 * PART, PART}};
    char *expected = random_bytes(end, 2);
    copy_memory(memory, expected, end);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        entries[i] =
            batch_entry(CUFILE_READ, cases[i].file, memory, PART, cases[i].offset, cases[i].base_offset, i);
        if (cases[i].outcome > 0)
            memcpy(expected + cases[i].base_offset, contents + cases[i].offset, cases[i].outcome);
    }
    CUfileBatchHandle_t batch = create_batch(COUNT_OF(cases));
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, COUNT_OF(cases), entries, 0), CU_FILE_SUCCESS);
    CHECK_EQUAL(collect(batch, COUNT_OF(cases), ENTRIES, NULL), COUNT_OF(cases));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ssize_t outcome = cases[(size_t)events[i].cookie].outcome;
        CHECK_EQUAL(events[i].ret, outcome);
        CHECK_EQUAL(events[i].status, outcome < 0 ? CUFILE_FAILED : CUFILE_COMPLETE);
    }
    check_memory(memory, expected, end);
    cuFileBatchIODestroy(batch);
    free(expected);
}

/* Small reads share copies where they can: here some follow each other, within an allocation or across two,
 * and others leave gaps, fall short or fail. */
static void small_reads_of_every_shape(void) {
    enum { BLOCK = 4096, PER_BUFFER = 4, END = ENTRIES * PART };
    char *buffers[ENTRIES / PER_BUFFER], *expected = random_bytes(ENTRIES * BLOCK, 3);
    ssize_t outcomes[ENTRIES];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = allocate_on_device(PER_BUFFER * BLOCK);
        copy_memory(buffers[i], expected + i * PER_BUFFER * BLOCK, PER_BUFFER * BLOCK);
    }
    for (size_t i = 0; i < ENTRIES; i++) {
        size_t size = i % 13 == 5 ? i : BLOCK;
        off_t offset = i % 17 == 3   ? END - 9
                       : i % 19 == 7 ? -1
                                     : (off_t)(i * 7 % ENTRIES * BLOCK + (i % 11 == 2));
        entries[i] = batch_entry(CUFILE_READ, handle, buffers[i / PER_BUFFER], size, offset,
                                 i % PER_BUFFER * BLOCK, i);
        outcomes[i] = offset < 0 ? -CU_FILE_INVALID_VALUE : (ssize_t)min_size(size, END - offset);
        if (outcomes[i] > 0)
            memcpy(expected + i * BLOCK, contents + offset, outcomes[i]);
    }
    CUfileBatchHandle_t batch = create_batch(ENTRIES);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, ENTRIES, entries, 0), CU_FILE_SUCCESS);
    CHECK_EQUAL(collect(batch, ENTRIES, ENTRIES, NULL), ENTRIES);
    for (size_t i = 0; i < ENTRIES; i++)
        CHECK_EQUAL(events[i].ret, outcomes[(size_t)events[i].cookie]);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        check_memory(buffers[i], expected + i * PER_BUFFER * BLOCK, PER_BUFFER * BLOCK);
    cuFileBatchIODestroy(batch);
    free(expected);
}

static void one_bad_entry_refuses_all(void) {
    CUfileBatchHandle_t batch;
    CHECK_CUFILE(cuFileBatchIOSetUp(&batch, 0), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBatchIOSetUp(&batch, 129), CU_FILE_INVALID_VALUE);
    batch = create_batch(2);
    for (int flaw = 0; flaw < 4; flaw++) {
        entries[0] = batch_entry(CUFILE_READ, handle, memory, 1, 0, 0, 0);
        entries[1] = batch_entry(flaw == 0 ? 9 : CUFILE_READ, flaw == 1 ? memory : handle,
                                 flaw == 2 ? NULL : memory, 1, 0, 0, 0);
        entries[1].mode = flaw == 3 ? 0 : CUFILE_BATCH;
        CHECK_CUFILE(cuFileBatchIOSubmit(batch, 2, entries, 0), CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
        CHECK_CONTAINS(cupric_error_message(), "entry 1");
    }
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 0, entries, 0), CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 3, entries, 0), CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR);
    CHECK_CUFILE(cuFileBatchIOSubmit(batch, 1, entries, 1), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBatchIOGetStatus(batch, 2, &(unsigned){1}, events, NULL), CU_FILE_INVALID_VALUE);
    CHECK_EQUAL(collect(batch, 1, 2, NULL), 0);
    cuFileBatchIODestroy(batch);
}

static CUfileBatchHandle_t inherited;

static void use_batches_in_child(void) {
    CHECK_EQUAL(collect(inherited, 1, 1, NULL), 1);
    CHECK_EQUAL(events[0].status, CUFILE_CANCELED);
    char host[PART];
    CHECK_EQUAL(transfer_by(IN_BATCH, CUFILE_READ, handle, host, PART, 0, 0), PART);
    CHECK(memcmp(host, contents, PART) == 0);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}

static void fork_cancels_only_the_childs_copy(void) {
    inherited = submit_all(create_batch(1), held, 1);
    sem_wait(&started);
    run_in_child(use_batches_in_child);
    permit(1);
    CHECK_EQUAL(collect(inherited, 1, 1, NULL), 1);
    CHECK_EQUAL(events[0].status, CUFILE_COMPLETE);
}

int main(int argc, char **argv) {
    alarm(120);
    CHECK_CUFILE(cuFileBatchIOSetUp(&inherited, 1), CU_FILE_INTERNAL_ERROR);
    use_first_device();
    contents = random_bytes(ENTRIES * PART, 1);
    memory = allocate_on_device(ENTRIES * PART);
    handle = register_file(scratch_file(contents, ENTRIES * PART));
    held = register_callbacks(NULL, &(CUfileFSOps_t){.read = held_read});

    CASE(each_cookie_comes_once);
    CASE(submit_and_poll_do_not_wait);
    CASE(cancel_spares_what_runs);
    CASE(destroy_drains);
    CASE(deregistering_drains);
    CASE(entries_end_independently);
    CASE(small_reads_of_every_shape);
    CASE(one_bad_entry_refuses_all);
    CASE(fork_cancels_only_the_childs_copy);
    submit_all(create_batch(ENTRIES), handle, ENTRIES); /* and exit with that still running */
}
