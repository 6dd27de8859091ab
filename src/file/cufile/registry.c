#include "file/cufile/registry.h"

#include "base/map.h"
#include "file/cufile/session.h"
#include "file/cufile/stats.h"
#include "file/stream/copy_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    size_t length;
    memory_info memory;
} buffer;

static word_map files;       /* handle to registered_file */
static word_map descriptors; /* a set of the registered descriptors, each plus one since no key can be 0 */
static word_map buffers;     /* base address to buffer */
static word_map streams;     /* stream + 1 to flags + 1, since neither a key nor a value can be 0 */

/* A handle is a serial number, so a stale one never names a later registration. */
static uintptr_t last_handle = UINT32_MAX;

static CUfileError_t put_copy(word_map *map, uintptr_t key, const void *value, size_t size) {
    void *copy = malloc(size);
    cupric_status status = copy ? map_put(map, key, (uintptr_t)memcpy(copy, value, size)) : FAIL_NO_MEMORY();
    if (status != CUPRIC_OK)
        free(copy);
    return result_of(status);
}

static void remove_copy(word_map *map, uintptr_t key) {
    free((void *)map_get(map, key));
    map_remove(map, key);
}

static void clear_copies(word_map *map) {
    for (size_t i = 0; i < map->capacity; i++)
        free((void *)map->entries[i].value);
    map_clear(map);
}

void registry_clear(void) {
    clear_copies(&files);
    clear_copies(&buffers);
    map_clear(&descriptors);
    map_clear(&streams);
}

/* Files */

static size_t transfers; /* queued or running, on all files together */
static bool may_wait = true;

static registered_file *find_file(CUfileHandle_t handle) {
    return (registered_file *)map_get(&files, (uintptr_t)handle);
}

registered_file *registry_file(CUfileHandle_t handle) {
    registered_file *found = find_file(handle);
    return found && !found->is_deregistering ? found : NULL;
}

void registry_begin_transfer(registered_file *file) {
    file->transfers++;
    transfers++;
}

void registry_end_transfer(registered_file *file) {
    transfers--;
    if (--file->transfers == 0 && file->is_deregistering)
        session_wake();
}

bool registry_has_transfers(void) {
    return transfers > 0;
}

void registry_stop_waiting(void) {
    may_wait = false;
}

void registry_reset_in_child(void) {
    transfers = 0;
    for (size_t i = 0; i < files.capacity; i++)
        if (files.entries[i].value)
            ((registered_file *)files.entries[i].value)->transfers = 0;
}

static CUfileError_t check_descriptor(int fd) {
    int flags = fcntl(fd, F_GETFL);
    struct stat status;
    if (flags < 0 || fstat(fd, &status) < 0) {
        error_record_system(errno, "descriptor %d %s", fd,
                            errno == EBADF ? "is not open" : "cannot be examined");
        return PASS_ON(CU_FILE_INVALID_VALUE);
    }
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return REFUSE(CU_FILE_INVALID_FILE_TYPE, "descriptor %d is not a regular file or a block device", fd);
    if (flags & (O_APPEND | O_PATH))
        return REFUSE(CU_FILE_INVALID_FILE_OPEN_FLAG,
                      "descriptor %d has %s, which rules out I/O at an offset", fd,
                      flags & O_PATH ? "O_PATH" : "O_APPEND");
    return SUCCESS;
}

static bool has_callback(const file_ref *file) {
    return file->read || file->write;
}

static CUfileError_t describe_file(const CUfileDescr_t *descr, file_ref *file) {
    if (!descr)
        return REFUSE_NULL(descr);
    *file = (file_ref){.fd = descr->handle.fd};
    if (descr->type == CU_FILE_HANDLE_TYPE_USERSPACE_FS) {
        if (!descr->fs_ops)
            return REFUSE(CU_FILE_IO_NOT_SUPPORTED, "a USERSPACE_FS handle needs fs_ops");
        /* With one callback missing, the handle may be a pointer or a descriptor, so it is not checked. */
        *file = (file_ref){descr->handle.fd, descr->handle.handle, descr->fs_ops->read, descr->fs_ops->write};
    } else if (descr->type != CU_FILE_HANDLE_TYPE_OPAQUE_FD) {
        return REFUSE(CU_FILE_IO_NOT_SUPPORTED, "the handle type is %d, not OPAQUE_FD or USERSPACE_FS",
                      (int)descr->type);
    }
    return has_callback(file) ? SUCCESS : check_descriptor(file->fd);
}

/* "Compatibility mode" is NVIDIA's name for going through host memory, as all of our transfers do. */
static CUfileError_t require_compatibility_mode(void) {
    const bool *flags = session_settings()->flags;
    if (flags[CUFILE_PARAM_PROPERTIES_ALLOW_COMPAT_MODE] || flags[CUFILE_PARAM_FORCE_COMPAT_MODE])
        return SUCCESS;
    return REFUSE(
        CU_FILE_IO_NOT_SUPPORTED,
        "compatibility mode is forbidden, and Cupric's libcufile has no DMA: it moves every file through "
        "host memory. Set properties.allow_compat_mode or CUFILE_ALLOW_COMPAT_MODE to true, or take "
        "NVIDIA's library with CUPRIC_CUFILE=vendor");
}

static CUfileError_t add_file(const file_ref *file, CUfileHandle_t *fh) {
    TRY_CUFILE(require_compatibility_mode());
    uintptr_t descriptor_key = has_callback(file) ? 0 : (uintptr_t)file->fd + 1, handle = ++last_handle;
    if (map_get(&descriptors, descriptor_key))
        return REFUSE(CU_FILE_HANDLE_ALREADY_REGISTERED, "descriptor %d is already registered", file->fd);
    TRY_CUFILE(put_copy(&files, handle, &(registered_file){.ref = *file}, sizeof(registered_file)));
    if (descriptor_key && map_put(&descriptors, descriptor_key, 1) != CUPRIC_OK) {
        remove_copy(&files, handle);
        return PASS_ON(CU_FILE_NOMEM_ERROR);
    }
    *fh = (CUfileHandle_t)handle;
    return SUCCESS;
}

/* Registration opens the driver if nobody has, even when it then fails. */
CUfileError_t cupric__cuFileHandleRegister(CUfileHandle_t *fh, CUfileDescr_t *descr) {
    TRY_CUFILE(session_open_implicitly());
    copy_kernel_preload();
    file_ref file;
    CUfileError_t result = fh ? describe_file(descr, &file) : REFUSE_NULL(fh);
    session_lock();
    if (succeeded(result))
        result = session_is_open() ? add_file(&file, fh) : session_require_open();
    STATS_COUNT(hdl_register_ops, succeeded(result));
    return session_unlock_after(result);
}

/* This waits for the file's transfers. The caller will close the descriptor next, and a transfer that ran
 * after that would use whichever file had reused the number. Another thread may remove the entry during the
 * wait, so it is looked up again each time. */
void cupric__cuFileHandleDeregister(CUfileHandle_t fh) {
    session_lock();
    registered_file *file = registry_file(fh);
    STATS_COUNT(hdl_deregister_ops, file != NULL);
    if (file)
        file->is_deregistering = true;
    if (file && !has_callback(&file->ref))
        map_remove(&descriptors, (uintptr_t)file->ref.fd + 1);
    while ((file = find_file(fh)) && file->transfers && may_wait)
        session_wait(UINT64_MAX);
    if (file && !file->transfers)
        remove_copy(&files, (uintptr_t)fh);
    session_unlock();
}

/* Buffers. Data goes through the engine's staging buffers whether or not a buffer is registered. So
 * registration pins nothing, and only sets bounds for later transfers. */

static const buffer *buffer_at(const void *base) {
    return (const buffer *)map_get(&buffers, (uintptr_t)base);
}

size_t registry_buffer_length(const void *base) {
    const buffer *found = buffer_at(base);
    return found ? found->length : 0;
}

static CUfileError_t add_buffer(const void *base, const buffer *added, int flags) {
    TRY_CUFILE(session_require_open());
    if (!base || added->length == 0)
        return REFUSE(CU_FILE_INVALID_VALUE, "the buffer is null or empty");
    if (flags & ~(CU_FILE_RDMA_REGISTER | CU_FILE_RDMA_RELAXED_ORDERING))
        return REFUSE(CU_FILE_INVALID_VALUE, "unknown buffer flags %#x", (unsigned)flags);
    if (memory_check_extent(&added->memory, (uintptr_t)base, added->length) != CUPRIC_OK)
        return PASS_ON(CU_FILE_CUDA_POINTER_RANGE_ERROR);
    if (added->memory.is_pinned && added->length > added->memory.available)
        return REFUSE(CU_FILE_CUDA_POINTER_RANGE_ERROR, "%zu bytes at %p run past their pinned allocation",
                      added->length, base);
    if (buffer_at(base))
        return REFUSE(CU_FILE_MEMORY_ALREADY_REGISTERED, "the buffer at %p is already registered", base);
    return put_copy(&buffers, (uintptr_t)base, added, sizeof *added);
}

CUfileError_t cupric__cuFileBufRegister(const void *bufPtr_base, size_t length, int flags) {
    TRY_CUFILE(session_open_implicitly());
    copy_kernel_preload();
    buffer added = {.length = length};
    memory_locate((uintptr_t)bufPtr_base, &added.memory);
    /* A length that fits in the reservation is accepted even if it is not all mapped, since the program may
     * map the rest later. */
    if (length > added.memory.available)
        memory_measure(&added.memory, (uintptr_t)bufPtr_base, 0, length, false, ANY_DEVICE);
    session_lock();
    CUfileError_t result = add_buffer(bufPtr_base, &added, flags);
    stats_buffer_added(&added.memory, length, succeeded(result));
    return session_unlock_after(result);
}

static CUfileError_t remove_buffer(const void *base) {
    if (!session_is_open())
        return REFUSE(CU_FILE_DRIVER_CLOSING, "the cuFile driver is not open");
    const buffer *found = buffer_at(base);
    STATS_COUNT(buf_deregister_ops, found != NULL);
    if (!found)
        return REFUSE(CU_FILE_MEMORY_NOT_REGISTERED, "no buffer is registered at %p", base);
    stats_buffer_removed(&found->memory, found->length);
    remove_copy(&buffers, (uintptr_t)base);
    return SUCCESS;
}

CUfileError_t cupric__cuFileBufDeregister(const void *bufPtr_base) {
    return LOCKED(remove_buffer(bufPtr_base));
}

/* Streams */

CUfileError_t registry_add_stream(CUstream stream, unsigned flags) {
    if (map_get(&streams, (uintptr_t)stream + 1))
        return REFUSE(CU_FILE_INVALID_VALUE, "the stream is already registered");
    return result_of(map_put(&streams, (uintptr_t)stream + 1, (uintptr_t)flags + 1));
}

CUfileError_t registry_remove_stream(CUstream stream) {
    return map_remove(&streams, (uintptr_t)stream + 1)
               ? SUCCESS
               : REFUSE(CU_FILE_INVALID_VALUE, "the stream is not registered");
}

unsigned registry_stream_flags(CUstream stream) {
    uintptr_t stored = map_get(&streams, (uintptr_t)stream + 1);
    return stored ? (unsigned)(stored - 1) : 0;
}
