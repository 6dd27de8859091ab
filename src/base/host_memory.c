#include "base/host_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static size_t offset_in_page(uintptr_t address) {
    return address % (size_t)getpagesize();
}

bool host_is_mapped(uintptr_t address, size_t size) {
    size_t lead = offset_in_page(address);
    return size < SIZE_MAX / 2 && msync((void *)(address - lead), lead + size, MS_ASYNC) == 0;
}

bool host_populate(uintptr_t address, size_t size, bool read_only) {
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* older C libraries lack the MADV_ names */
    size_t lead = offset_in_page(address);
    void *page = (void *)(address - lead);
    int advice = read_only ? POPULATE_READ : POPULATE_WRITE;
    /* madvise on an empty range tells whether the kernel knows the advice. Some kernels accept any advice for
     * an empty range, which the second call detects. */
    bool can_populate = madvise(page, 0, advice) == 0 && madvise(page, 0, -1) != 0;
    return can_populate ? madvise(page, lead + size, advice) == 0 : host_is_mapped(address, size);
}

/* Only EFAULT shows that the address is bad. Another failure may come from a sandbox that forbids the
 * call. */
static bool is_readable(uintptr_t address) {
    struct iovec to = {&(char){0}, 1}, from = {(void *)address, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

size_t host_readable_bytes(uintptr_t address, size_t size) {
    for (size_t done = 0; done < size; done += getpagesize() - offset_in_page(address + done))
        if (!is_readable(address + done))
            return done;
    return size;
}
