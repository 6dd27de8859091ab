/* Every failure here also fills the error record, which says more than a cuFile code can. */
#include "file/cufile.h"

#include "base/map.h"
#include "file/engine.h"
#include "file/lane.h"
#include "file/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#define COMPATIBLE_VERSION 1170

#define SUCCESS ((CUfileError_t){CU_FILE_SUCCESS, CUDA_SUCCESS})
#define REFUSE(code, ...) (error_record(code, __VA_ARGS__), (CUfileError_t){code, CUDA_SUCCESS})
#define REFUSE_NULL(argument) REFUSE(CU_FILE_INVALID_VALUE, "%s is null", #argument)
/* Reads and writes report a cuFile code as -1 with the code in errno, as NVIDIA's library does. */
#define REFUSE_IO(code, ...) (error_record(code, __VA_ARGS__), errno = (code), -1)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long use_count;
static size_t transfers_running;
static word_map buffers; /* base address to length */

/* A handle is a serial number above a descriptor number, so a stale one never names a later registration. */
static word_map handles; /* descriptor number plus one to handle */
static uint32_t handle_serial;

static uintptr_t key_of(CUfileHandle_t handle) {
    return (uint32_t)(uintptr_t)handle;
}

static bool is_registered(CUfileHandle_t handle) {
    return handle && map_get(&handles, key_of(handle)) == (uintptr_t)handle;
}

static void leave(void) {
    pthread_mutex_unlock(&lock);
}

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void reset_in_child(void) {
    transfers_running = 0;
    leave();
}

static void watch_fork(void) {
    pthread_atfork(lock_for_fork, leave, reset_in_child);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    pthread_mutex_lock(&lock);
}

/* Registration opens the driver if nobody has, even when it then fails. */
static void open_implicitly(void) {
    if (use_count == 0)
        use_count = 1;
}

CUfileError_t cupric__cuFileDriverOpen(void) {
    enter();
    use_count++;
    leave();
    return SUCCESS;
}

CUfileError_t cupric__cuFileDriverClose_v2(void) {
    CUfileError_t result = SUCCESS;
    bool was_last = false;
    enter();
    if (use_count == 0) {
        result = REFUSE(CU_FILE_DRIVER_NOT_INITIALIZED, "the cuFile driver is not open");
    } else if (use_count == 1 && transfers_running) {
        result = REFUSE(CU_FILE_DRIVER_CLOSING, "the cuFile driver stays open: a read or write is running");
    } else if (--use_count == 0) {
        was_last = true;
        map_clear(&handles);
        map_clear(&buffers);
    }
    leave();
    if (was_last)
        lane_trim();
    return result;
}

CUfileError_t cupric__cuFileDriverClose(void) {
    return cupric__cuFileDriverClose_v2();
}

long cupric__cuFileUseCount(void) {
    enter();
    long count = use_count;
    leave();
    return count;
}

CUfileError_t cupric__cuFileGetVersion(int *version) {
    if (!version)
        return REFUSE_NULL(version);
    *version = COMPATIBLE_VERSION;
    return SUCCESS;
}

static CUfileError_t check_file(const CUfileHandle_t *fh, const CUfileDescr_t *descr) {
    if (!fh)
        return REFUSE_NULL(fh);
    if (!descr)
        return REFUSE_NULL(descr);
    if (descr->type != CU_FILE_HANDLE_TYPE_OPAQUE_FD)
        return REFUSE(CU_FILE_IO_NOT_SUPPORTED, "the handle type is %d; only OPAQUE_FD is supported",
                      (int)descr->type);
    int fd = descr->handle.fd, flags = fcntl(fd, F_GETFL);
    struct stat status;
    if (flags < 0 || fstat(fd, &status) < 0)
        return REFUSE(CU_FILE_INVALID_VALUE, "descriptor %d is not open", fd);
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return REFUSE(CU_FILE_INVALID_FILE_TYPE, "descriptor %d is not a regular file or a block device", fd);
    if (flags & (O_APPEND | O_PATH))
        return REFUSE(CU_FILE_INVALID_FILE_OPEN_FLAG,
                      "descriptor %d has %s, which rules out I/O at an offset", fd,
                      flags & O_PATH ? "O_PATH" : "O_APPEND");
    return SUCCESS;
}

static CUfileError_t add_handle(int fd, CUfileHandle_t *fh) {
    uintptr_t key = (uintptr_t)fd + 1, handle = (uintptr_t)++handle_serial << 32 | key;
    if (map_get(&handles, key))
        return REFUSE(CU_FILE_HANDLE_ALREADY_REGISTERED, "descriptor %d is already registered", fd);
    if (map_put(&handles, key, handle) != CUPRIC_OK)
        return REFUSE(CU_FILE_NOMEM_ERROR, "%s", cupric_error_message());
    *fh = (CUfileHandle_t)handle;
    return SUCCESS;
}

CUfileError_t cupric__cuFileHandleRegister(CUfileHandle_t *fh, CUfileDescr_t *descr) {
    CUfileError_t result = check_file(fh, descr);
    enter();
    open_implicitly();
    if (result.err == CU_FILE_SUCCESS)
        result = add_handle(descr->handle.fd, fh);
    leave();
    return result;
}

void cupric__cuFileHandleDeregister(CUfileHandle_t fh) {
    enter();
    if (is_registered(fh))
        map_remove(&handles, key_of(fh));
    leave();
}

static CUfileError_t check_buffer(const void *base, size_t length, int flags) {
    if (!base || length == 0)
        return REFUSE(CU_FILE_INVALID_VALUE, "the buffer is null or empty");
    if (flags & ~(CU_FILE_RDMA_REGISTER | CU_FILE_RDMA_RELAXED_ORDERING))
        return REFUSE(CU_FILE_INVALID_VALUE, "unknown buffer flags %#x", (unsigned)flags);
    memory_place place;
    if (memory_locate((uintptr_t)base, length, &place) != CUPRIC_OK)
        return REFUSE(CU_FILE_CUDA_POINTER_RANGE_ERROR, "%s", cupric_error_message());
    if (place.overruns_pinned)
        return REFUSE(CU_FILE_CUDA_POINTER_RANGE_ERROR, "%zu bytes at %p run past their pinned allocation",
                      length, base);
    return SUCCESS;
}

/* Data goes through the lanes either way, so registration pins nothing: it only bounds later transfers. */
static CUfileError_t add_buffer(const void *base, size_t length) {
    if (map_get(&buffers, (uintptr_t)base))
        return REFUSE(CU_FILE_MEMORY_ALREADY_REGISTERED, "the buffer at %p is already registered", base);
    if (map_put(&buffers, (uintptr_t)base, length) != CUPRIC_OK)
        return REFUSE(CU_FILE_NOMEM_ERROR, "%s", cupric_error_message());
    return SUCCESS;
}

CUfileError_t cupric__cuFileBufRegister(const void *bufPtr_base, size_t length, int flags) {
    CUfileError_t result = check_buffer(bufPtr_base, length, flags);
    enter();
    open_implicitly();
    if (result.err == CU_FILE_SUCCESS)
        result = add_buffer(bufPtr_base, length);
    leave();
    return result;
}

CUfileError_t cupric__cuFileBufDeregister(const void *bufPtr_base) {
    CUfileError_t result = SUCCESS;
    enter();
    if (use_count == 0)
        result = REFUSE(CU_FILE_DRIVER_CLOSING, "the cuFile driver is not open");
    else if (!map_remove(&buffers, (uintptr_t)bufPtr_base))
        result = REFUSE(CU_FILE_MEMORY_NOT_REGISTERED, "no buffer is registered at %p", bufPtr_base);
    leave();
    return result;
}

static int errno_for(cupric_status status) {
    switch (status) {
    case CUPRIC_SYSTEM_ERROR:
        return cupric_error_code();
    case CUPRIC_OUT_OF_MEMORY:
        return ENOMEM;
    case CUPRIC_INVALID_ARGUMENT:
        return CU_FILE_INVALID_VALUE;
    case CUPRIC_OUT_OF_RANGE:
        return CU_FILE_CUDA_POINTER_RANGE_ERROR;
    default:
        return CU_FILE_CUDA_DRIVER_ERROR;
    }
}

static ssize_t run(bool is_write, CUfileHandle_t fh, const void *base, size_t size, off_t file_offset,
                   off_t base_offset) {
    if (!fh || !base)
        return REFUSE_IO(EINVAL, "the %s is null", fh ? "buffer" : "file handle");
    if (base_offset < 0)
        return REFUSE_IO(CU_FILE_INVALID_VALUE, "the buffer offset %lld is negative", (long long)base_offset);

    enter();
    bool is_known = is_registered(fh);
    size_t length = map_get(&buffers, (uintptr_t)base);
    bool fits = !length || ((size_t)base_offset <= length && size <= length - (size_t)base_offset);
    transfers_running += is_known && fits;
    leave();
    if (!is_known)
        return REFUSE_IO(CU_FILE_HANDLE_NOT_REGISTERED, "the file handle is not registered");
    if (!fits)
        return REFUSE_IO(CU_FILE_INVALID_MAPPING_RANGE,
                         "%zu bytes at offset %lld run past the %zu that are registered", size,
                         (long long)base_offset, length);

    transfer request = {(int)key_of(fh) - 1, is_write, (uintptr_t)base,
                        (size_t)base_offset, size,     file_offset};
    size_t done;
    cupric_status status = engine_run(&request, &done);
    enter();
    transfers_running--;
    leave();
    if (status == CUPRIC_OK)
        return (ssize_t)done;
    /* Not a short count, even if some bytes moved: callers take that for end of file, or never look. */
    errno = errno_for(status);
    return -1;
}

ssize_t cupric__cuFileRead(CUfileHandle_t fh, void *bufPtr_base, size_t size, off_t file_offset,
                           off_t bufPtr_offset) {
    return run(false, fh, bufPtr_base, size, file_offset, bufPtr_offset);
}

ssize_t cupric__cuFileWrite(CUfileHandle_t fh, const void *bufPtr_base, size_t size, off_t file_offset,
                            off_t bufPtr_offset) {
    return run(true, fh, bufPtr_base, size, file_offset, bufPtr_offset);
}
