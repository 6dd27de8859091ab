/* The functions that allocate host memory. New and freed blocks are filled with junk, and realloc always
 * moves its block, so that a wrong use of them shows even without a sanitizer. */
#include "base/util.h"
#include "heap.h"
#include "imports.h"
#include "plan.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define JUNK 0xa5
#define CALLER __builtin_return_address(0)

static bool refuses(const char *name, const void *caller) {
    bool strikes = plan_fires(FAULT_MEMORY, name, caller, false);
    if (strikes)
        errno = ENOMEM;
    return strikes;
}

static void *allocate(const char *name, size_t alignment, size_t size, int filling, const void *caller) {
    void *made;
    if (refuses(name, caller) || posix_memalign(&made, max_size(alignment, 16), max_size(size, 1)) != 0)
        return NULL;
    heap_add(memset(made, filling, size), size, false, caller);
    return made;
}

static void *fake_malloc(size_t size) {
    return allocate("malloc", 0, size, JUNK, CALLER);
}

static void *fake_calloc(size_t count, size_t size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL : allocate("calloc", 0, size, 0, CALLER);
}

static void *fake_aligned_alloc(size_t alignment, size_t size) {
    return allocate("aligned_alloc", alignment, size, JUNK, CALLER);
}

static void spoil_and_free(void *block, size_t size) {
    if (size)
        memset(block, JUNK, size);
    __asm__ volatile("" : : "r"(block) : "memory"); /* or the compiler drops the filling */
    free(block);
}

static void fake_free(void *block) {
    spoil_and_free(block, heap_remove(block, 0));
}

static void *fake_realloc(void *block, size_t size) {
    void *made = allocate("realloc", 0, size, JUNK, CALLER);
    if (made && block) {
        size_t earlier = heap_remove(block, 0);
        memcpy(made, block, min_size(earlier, size));
        spoil_and_free(block, earlier);
    }
    return made;
}

static char *copy_text(const char *name, const char *text, size_t length, const void *caller) {
    char *copy = allocate(name, 0, length + 1, 0, caller);
    return copy ? memcpy(copy, text, length) : NULL;
}

static char *fake_strdup(const char *text) {
    return copy_text("strdup", text, strlen(text), CALLER);
}

static char *fake_strndup(const char *text, size_t most) {
    return copy_text("strndup", text, strnlen(text, most), CALLER);
}

static int print(char **text, const char *format, va_list arguments, const void *caller) {
    int length = refuses("vasprintf", caller) ? -1 : vasprintf(text, format, arguments);
    if (length >= 0)
        heap_add(*text, (size_t)length + 1, false, caller);
    return length;
}

static int fake_vasprintf(char **text, const char *format, va_list arguments) {
    return print(text, format, arguments, CALLER);
}

static int fake_asprintf(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = print(text, format, arguments, CALLER);
    va_end(arguments);
    return length;
}

/* What _FORTIFY_SOURCE makes of that. */
static int fake___vasprintf_chk(char **text, int level, const char *format, va_list arguments) {
    (void)level;
    return print(text, format, arguments, CALLER);
}

static FILE *fake_open_memstream(char **text, size_t *size) {
    return refuses("open_memstream", CALLER) ? NULL : open_memstream(text, size);
}

static void *fake_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    void *made = refuses("mmap", CALLER) ? MAP_FAILED : mmap(address, size, protection, flags, fd, offset);
    if (made != MAP_FAILED)
        heap_add(made, size, true, CALLER);
    return made;
}

static int fake_munmap(void *address, size_t size) {
    if (size)
        heap_remove(address, size);
    return munmap(address, size);
}

const substitute memory_substitutes[] = {SUBSTITUTE(malloc),         SUBSTITUTE(calloc),
                                         SUBSTITUTE(aligned_alloc),  SUBSTITUTE(free),
                                         SUBSTITUTE(realloc),        SUBSTITUTE(strdup),
                                         SUBSTITUTE(strndup),        SUBSTITUTE(vasprintf),
                                         SUBSTITUTE(asprintf),       SUBSTITUTE(__vasprintf_chk),
                                         SUBSTITUTE(open_memstream), SUBSTITUTE(mmap),
                                         SUBSTITUTE(munmap),         {0}};
