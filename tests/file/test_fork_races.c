/* The process forks while its threads hold any of the engine's locks. Each child moves host memory in every
 * way that needs no device, and can close the driver; the parent's transfers come to no harm. */
// LINK: cupric cufile
// MARKERS: races
#include "races.h"

static int original;
static CUfileHandle_t handle;
static atomic_bool is_over;
static atomic_size_t transfers;

/* Unlike glibc's malloc, AddressSanitizer's may be left locked in the child. So under that one, the threads
 * rest for each fork. */
#ifdef __SANITIZE_ADDRESS__
static pthread_rwlock_t work = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#define HOLDING(lock, call) (lock(&work), call, pthread_rwlock_unlock(&work))
#else
#define HOLDING(lock, call) call
#endif

static void use_host_memory(void) {
    static char memory[ROOM];
    for (io_way way = BLOCKING; way <= IN_BATCH; way++) {
        size_t offset = below(ROOM);
        CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, ROOM, (off_t)offset, 0), ROOM);
        CHECK(memcmp(memory, contents + offset, ROOM) == 0);
        CHECK_EQUAL(transfer_by(way, CUFILE_WRITE, handle, memory, 999, (off_t)offset, 0), 999);
    }
}

static void be_the_child(void) {
    if (below(8) == 0)
        run_in_child(use_host_memory);
    use_host_memory();
    cuFileHandleDeregister(handle);
    while (cuFileUseCount() > 0)
        CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    handle = register_file(original);
    use_host_memory();
}

static void keep_transferring(io_way way) {
    void *memory = allocate_on_device(ROOM);
    for (; !is_over; transfers++)
        HOLDING(pthread_rwlock_rdlock, CHECK(transfer_at_random(way, handle, memory) == 0));
}

/* The refusal goes to the log. A program that keeps one of its own holds the lock of the time zone. */
static void register_and_log(int fd) {
    CHECK_CUFILE(cuFileDriverOpen(), CU_FILE_SUCCESS);
    cuFileHandleDeregister(register_file(fd));
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileGetVersion(NULL), CU_FILE_INVALID_VALUE);
    for (int i = 0; i < 10; i++)
        tzset();
}

static void keep_registering(void) {
    for (int fd = dup(original); !is_over;)
        HOLDING(pthread_rwlock_rdlock, register_and_log(fd));
}

static void keep_forking(void) {
    size_t forks = 0;
    while (transfers < 20)
        usleep(1000);
    for (quota left = quota_of(20, 1); quota_continues(&left); forks++, pause_at_random())
        HOLDING(pthread_rwlock_wrlock, run_in_child(be_the_child));
    is_over = true;
    printf("%zu forks during %zu transfers\n", forks, transfers);
}

static void take_part(int index) {
    use_first_device();
    if (index < WAY_COUNT)
        keep_transferring((io_way)index);
    else if (index == WAY_COUNT)
        keep_registering();
    else
        keep_forking();
}

int main(void) {
    alarm(TIMEOUT_SECONDS);
    setenv("CUFILE_LOGFILE_PATH", "/dev/null", 1);
    setenv("CUFILE_LOGGING_LEVEL", "DEBUG", 1);
    setenv("CUFILE_STATS_LEVEL", "3", 1);
    use_first_device();
    handle = register_file(original = full_file());
    run_together(WAY_COUNT + 2, take_part);
    check_file(original, contents);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
}
