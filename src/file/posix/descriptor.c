#include "file/posix/descriptor.h"

#include "base/error.h"
#include "base/util.h"
#include "file/posix/partial_block.h"
#include "file/posix/positioned.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BOUNCE_SIZE MIB

/* Linux 6.1 added the alignments of direct I/O to statx. These are the mask's bit and the fields' offset,
 * spelt out because the headers that we are built with may be older than the running kernel. */
enum { STATX_DIRECT_ALIGNMENT = 0x2000, DIRECT_ALIGNMENT_OFFSET = 0x98 };

static cupric_status inspect_direct(descriptor *file) {
    struct statx facts;
    const unsigned wanted = STATX_TYPE | STATX_SIZE | STATX_DIRECT_ALIGNMENT;
    if (statx(file->fd, "", AT_EMPTY_PATH, wanted, &facts) < 0)
        return FAIL_SYSTEM(errno, "descriptor %d", file->fd);
    if (S_ISREG(facts.stx_mode))
        file->end = (off_t)facts.stx_size;
    struct {
        uint32_t memory, offset;
    } alignment = {0};
    if (facts.stx_mask & STATX_DIRECT_ALIGNMENT)
        memcpy(&alignment, (char *)&facts + DIRECT_ALIGNMENT_OFFSET, sizeof alignment);
    file->block = max_size(alignment.offset, DIRECT_BLOCK);
    file->memory_alignment = max_size(alignment.memory, DIRECT_BLOCK);
    return CUPRIC_OK;
}

cupric_status descriptor_inspect(const file_ref *ref, bool is_write, descriptor *file) {
    *file = (descriptor){.fd = ref->fd, .end = INT64_MAX, .block = DIRECT_BLOCK};
    if (is_write ? ref->write != NULL : ref->read != NULL) {
        file->callbacks = ref;
        return CUPRIC_OK;
    }
    int flags = fcntl(ref->fd, F_GETFL);
    if (flags < 0)
        return FAIL_SYSTEM(errno, "descriptor %d", ref->fd);
    file->is_direct = flags & O_DIRECT;
    return file->is_direct ? inspect_direct(file) : CUPRIC_OK;
}

/* Each step moves at least one byte, unless it fails or meets the end of the file. */

/* A callback reports a failure as -1 with errno set, or as a negated errno value. EIO stands for the rest. */
static int callback_errno(ssize_t count) {
    if (count == -1 && errno)
        return errno;
    return count < -1 && count > -INT_MAX ? (int)-count : EIO;
}

static cupric_status callback_step(const file_ref *file, bool is_write, char *memory, size_t size,
                                   off_t offset, size_t *moved) {
    static const cufileRDMAInfo_t no_rdma = {.desc_str = ""};
    const char *name = is_write ? "write" : "read";
    ssize_t count;
    int code;
    do {
        errno = 0;
        count = is_write ? file->write(file->object, memory, size, offset, &no_rdma)
                         : file->read(file->object, memory, size, offset, &no_rdma);
        code = callback_errno(count);
    } while (code == EINTR);
    if (count < 0)
        return FAIL_SYSTEM(code, "the file's %s callback failed at offset %lld", name, (long long)offset);
    if ((size_t)count > size || (is_write && count == 0))
        return FAIL_SYSTEM(EIO, "the file's %s callback gave %zd for %zu bytes", name, count, size);
    *moved = (size_t)count;
    return CUPRIC_OK;
}

/* How much of `whole` bytes, in whole blocks, one bounce buffer takes. */
static size_t bounce_span(descriptor file, size_t whole) {
    return min_size(whole, round_up(BOUNCE_SIZE, file.block));
}

static char *bounce_allocate(descriptor file, size_t span) {
    return aligned_alloc(file.memory_alignment, round_up(span, file.memory_alignment));
}

static cupric_status direct_read_step(descriptor file, char *memory, size_t size, off_t offset,
                                      size_t *moved) {
    size_t offset_in_block = (size_t)offset % file.block;
    bool is_congruent = ((uintptr_t)memory - offset_in_block) % file.memory_alignment == 0;
    /* A direct read that meets the end of the file may zero the rest of its buffer, so the last block goes
     * through a bounce buffer. */
    size_t inside = offset < file.end ? min_size(size, (size_t)(file.end - offset)) : 0;
    if (is_congruent && offset_in_block == 0 && inside >= file.block)
        return read_step(file.fd, memory, inside - inside % file.block, offset, moved);

    size_t span = is_congruent ? file.block : bounce_span(file, round_up(offset_in_block + size, file.block)),
           got = 0;
    char *bounce = bounce_allocate(file, span);
    if (!bounce)
        return FAIL_NO_MEMORY();
    cupric_status status = read_step(file.fd, bounce, span, offset - (off_t)offset_in_block, &got);
    *moved = got > offset_in_block ? min_size(got - offset_in_block, size) : 0;
    memcpy(memory, bounce + offset_in_block, *moved);
    free(bounce);
    return status;
}

static cupric_status direct_write_step(descriptor file, const char *memory, size_t size, off_t offset,
                                       size_t *moved) {
    size_t offset_in_block = (size_t)offset % file.block, whole = size - size % file.block;
    if (offset_in_block || !whole)
        return partial_block_write(file.fd, memory, min_size(size, file.block - offset_in_block), offset,
                                   moved);
    if ((uintptr_t)memory % file.memory_alignment == 0)
        return write_step(file.fd, memory, whole, offset, moved);

    size_t span = bounce_span(file, whole);
    char *bounce = bounce_allocate(file, span);
    if (!bounce)
        return FAIL_NO_MEMORY();
    cupric_status status = write_step(file.fd, memcpy(bounce, memory, span), span, offset, moved);
    free(bounce);
    return status;
}

static cupric_status step(descriptor file, bool is_write, char *memory, size_t size, off_t offset,
                          size_t *moved) {
    if (file.callbacks)
        return callback_step(file.callbacks, is_write, memory, size, offset, moved);
    if (is_write)
        return file.is_direct ? direct_write_step(file, memory, size, offset, moved)
                              : write_step(file.fd, memory, size, offset, moved);
    return file.is_direct ? direct_read_step(file, memory, size, offset, moved)
                          : read_step(file.fd, memory, size, offset, moved);
}

cupric_status descriptor_move(descriptor file, bool is_write, char *memory, size_t size, off_t offset,
                              size_t *done) {
    size_t moved = 1;
    for (*done = 0; *done < size && moved; *done += moved)
        TRY(step(file, is_write, memory + *done, size - *done, offset + (off_t)*done, &moved));
    return CUPRIC_OK;
}
