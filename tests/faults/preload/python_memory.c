/* Makes CPython's n-th allocation fail. It declares what it needs, so that it builds without Python. */
#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
} allocator;

enum { DOMAIN_MEM = 1, DOMAIN_OBJECT = 2 };
void PyMem_GetAllocator(int domain, allocator *found);
void PyMem_SetAllocator(int domain, allocator *given);
void *PyObject_CallObject(void *callable, void *arguments);

static allocator real[DOMAIN_OBJECT + 1];
static long remaining;

static bool strikes(void) {
    return --remaining == 0;
}

static void *fake_malloc(void *context, size_t size) {
    const allocator *next = context;
    return strikes() ? NULL : next->malloc(next->context, size);
}

static void *fake_calloc(void *context, size_t count, size_t size) {
    const allocator *next = context;
    return strikes() ? NULL : next->calloc(next->context, count, size);
}

static void *fake_realloc(void *context, void *block, size_t size) {
    const allocator *next = context;
    return strikes() ? NULL : next->realloc(next->context, block, size);
}

static void fake_free(void *context, void *block) {
    const allocator *next = context;
    next->free(next->context, block);
}

CUPRIC_API void *call_failing_at(long n, void *callable, void *arguments) {
    for (int domain = DOMAIN_MEM; domain <= DOMAIN_OBJECT; domain++) {
        PyMem_GetAllocator(domain, &real[domain]);
        PyMem_SetAllocator(domain,
                           &(allocator){&real[domain], fake_malloc, fake_calloc, fake_realloc, fake_free});
    }
    remaining = n;
    void *result = PyObject_CallObject(callable, arguments);
    for (int domain = DOMAIN_MEM; domain <= DOMAIN_OBJECT; domain++)
        PyMem_SetAllocator(domain, &real[domain]);
    return result;
}

/* Whether the latest call made that many. */
CUPRIC_API bool has_fired(void) {
    return remaining <= 0;
}
