#include "heap.h"

#include "../../support/check.h"
#include "base/util.h"
#include "imports.h"

#include <pthread.h>
#include <search.h>

typedef struct {
    uintptr_t start, end;
} range;

typedef struct {
    range bytes;
    bool is_mapping;
    const void *caller;
    unsigned reached_in; /* the number of the latest search that reached it */
} block;

typedef struct {
    range bytes;
    pthread_t owner;
} thread_variables;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static thread_variables of_threads[1024];
static unsigned searches;
static const void *lost[2];

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b) {
    const range *left = a, *right = b;
    return left->end <= right->start ? -1 : right->end <= left->start;
}

static block *block_at(uintptr_t address) {
    block **found = tfind(&(range){address, address + 1}, &blocks, compare);
    return found ? *found : NULL;
}

static void insert(block added) {
    block *copy = malloc(sizeof *copy);
    CHECK(copy);
    *copy = added;
    CHECK(*(block **)tsearch(copy, &blocks, compare) == copy);
}

void heap_add(void *start, size_t size, bool is_mapping, const void *caller) {
    pthread_mutex_lock(&lock);
    if (start)
        insert((block){{(uintptr_t)start, (uintptr_t)start + max_size(size, 1)}, is_mapping, caller, 0});
    pthread_mutex_unlock(&lock);
}

size_t heap_remove(void *start, size_t size) {
    pthread_mutex_lock(&lock);
    block *found = block_at((uintptr_t)start);
    size_t whole = found ? found->bytes.end - found->bytes.start : 0;
    if (found) {
        block before = *found, after = *found;
        tdelete(found, &blocks, compare);
        free(found);
        before.bytes.end = (uintptr_t)start;
        after.bytes.start = (uintptr_t)start + size;
        if (before.bytes.start < before.bytes.end)
            insert(before);
        if (size && after.bytes.start < after.bytes.end)
            insert(after);
    }
    pthread_mutex_unlock(&lock);
    return whole;
}

/* The dynamic linker's. It allocates the thread's variables if they were never used. */
void *__tls_get_addr(size_t module_and_offset[2]); /* NOLINT(bugprone-reserved-identifier) */

static int note_thread_variables(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; is_our_library(library) && i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type != PT_TLS)
            continue;
        uintptr_t start = (uintptr_t)__tls_get_addr((size_t[]){library->dlpi_tls_modid, 0});
        size_t vacant = 0;
        while (of_threads[vacant].bytes.start)
            CHECK(++vacant < COUNT_OF(of_threads));
        of_threads[vacant] =
            (thread_variables){{start, start + library->dlpi_phdr[i].p_memsz}, pthread_self()};
    }
    return 0;
}

void heap_enter_thread(void) {
    pthread_mutex_lock(&lock);
    dl_iterate_phdr(note_thread_variables, NULL);
    pthread_mutex_unlock(&lock);
}

void heap_leave_thread(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(of_threads); i++)
        if (pthread_equal(of_threads[i].owner, pthread_self()))
            of_threads[i] = (thread_variables){0};
    pthread_mutex_unlock(&lock);
}

/* It reads the gaps between variables too, and what idle threads last wrote. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t word_at(uintptr_t address) {
    return *(volatile uintptr_t *)address;
}

static void reach_from(range bytes) {
    for (uintptr_t at = round_up(bytes.start, sizeof at); at + sizeof at <= bytes.end; at += sizeof at) {
        /* Most words are not addresses at all, and looking one up is slow. */
        uintptr_t word = word_at(at);
        block *found = word > UINT16_MAX && !(word >> 56) ? block_at(word) : NULL;
        if (found && found->reached_in != searches) {
            found->reached_in = searches;
            if (!found->is_mapping)
                reach_from(found->bytes);
        }
    }
}

static int reach_from_variables(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; is_our_library(library) && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            reach_from((range){start, start + segment->p_memsz});
    }
    return 0;
}

/* `lost` has a place for a block of the heap, and one for a mapping. */
static void note_if_lost(const void *node, VISIT visit, int depth) {
    (void)visit, (void)depth;
    const block *found = *(block *const *)node;
    if (found->reached_in != searches)
        lost[found->is_mapping] = found->caller;
}

const void *heap_find_lost(bool counts_mappings) {
    heap_enter_thread();
    pthread_mutex_lock(&lock);
    searches++;
    dl_iterate_phdr(reach_from_variables, NULL);
    for (size_t i = 0; i < COUNT_OF(of_threads); i++)
        reach_from(of_threads[i].bytes);
    lost[0] = lost[1] = NULL;
    twalk(blocks, note_if_lost);
    pthread_mutex_unlock(&lock);
    heap_leave_thread();
    return lost[0] || !counts_mappings ? lost[0] : lost[1];
}
