#include "file/pinned.h"

#include "base/util.h"
#include "loader/calls.h"

#include <errno.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

/* Huge pages are quicker to pin and to copy into, but need an aligned mapping. */
static cupric_status map_aligned(size_t size, char **memory) {
    size_t span = round_up(size, HUGE_PAGE);
    char *mapped = mmap(NULL, span + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return FAIL_SYSTEM(errno, "cannot map staging memory");
    size_t lead = round_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    *memory = mapped + lead;
    if (lead)
        munmap(mapped, lead);
    munmap(*memory + span, HUGE_PAGE - lead);
    madvise(*memory, span, MADV_HUGEPAGE);
    madvise(*memory, span, MADV_DONTFORK);
    return CUPRIC_OK;
}

static void unmap(char *memory, size_t size) {
    munmap(memory, round_up(size, HUGE_PAGE));
}

cupric_status pinned_create(size_t size, unsigned flags, char **memory) {
    char *mapped;
    TRY(map_aligned(size, &mapped));
    /* Fault the pages in here, in parallel with other workers, and not under the driver's lock. */
    for (size_t at = 0; at < size; at += 4 * KIB)
        mapped[at] = 0;
    cupric_status status = call_cuMemHostRegister(mapped, size, flags);
    if (status == CUPRIC_OK)
        *memory = mapped;
    else
        unmap(mapped, size);
    return status;
}

static cupric_status ask_type(const char *memory, unsigned *type) {
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    return call_cuPointerGetAttributes(1, &asked, (void *[]){type}, (uintptr_t)memory);
}

bool pinned_is_registered(const char *memory) {
    unsigned type = 0;
    return ask_type(memory, &type) == CUPRIC_OK && type == CU_MEMORYTYPE_HOST;
}

void pinned_unmap(char *memory, size_t size) {
    saved_error saved = error_save();
    unsigned type = 0;
    if (ask_type(memory, &type) == CUPRIC_OK && type != CU_MEMORYTYPE_HOST)
        unmap(memory, size);
    error_restore(saved);
}
