/* The words for results. */
#include "cpu/api/errors.h"

#include "base/util.h"
#include "cpu/api/entry.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

CUresult cpu_cuGetErrorName(CUresult code, const char **name) {
#define X(enumerator) {enumerator, #enumerator},
    static const struct {
        CUresult code;
        const char *name;
    } names[] = {CUresult_VALUES(X)};
#undef X
    CU_REQUIRE(name);
    *name = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !*name; i++)
        if (names[i].code == code)
            *name = names[i].name;
    return *name ? CUDA_SUCCESS : CU_INVALID("%d is not a CUresult", (int)code);
}

/* Programs compare or search for the first three, so they are the driver's. */
static const char *general_text(CUresult code) {
    switch (code) {
    case CUDA_SUCCESS:
        return "no error";
    case CUDA_ERROR_INVALID_DEVICE:
        return "invalid device ordinal";
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "out of memory";
    case CUDA_ERROR_INVALID_VALUE:
        return "an argument is not acceptable";
    case CUDA_ERROR_INVALID_CONTEXT:
        return "there is no usable context";
    case CUDA_ERROR_INVALID_HANDLE:
        return "a handle names no living object";
    case CUDA_ERROR_NOT_READY:
        return "the work has not finished";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "work on the device reached outside its memory";
    case CUDA_ERROR_NOT_SUPPORTED:
        return "the CPU device cannot do this";
    default:
        return "the call did not succeed";
    }
}

/* Callers may keep a pointer for ever, so a ring is never freed. When its thread ends, another takes it. */
typedef struct ring {
    char texts[16][768];
    unsigned next;
    atomic_bool is_taken;
    struct ring *older;
} ring;

static pthread_key_t ring_key;
static bool has_ring_key;

static void give_up_ring(void *own) {
    ((ring *)own)->is_taken = false;
}

static void create_ring_key(void) {
    has_ring_key = pthread_key_create(&ring_key, give_up_ring) == 0;
}

static ring *take_ring(void) {
    static _Atomic(ring *) newest;
    for (ring *each = newest; each; each = each->older)
        if (!atomic_exchange(&each->is_taken, true))
            return each;
    ring *added = calloc(1, sizeof *added);
    if (added) {
        added->is_taken = true;
        while (!atomic_compare_exchange_weak(&newest, &added->older, added))
            continue;
    }
    return added;
}

/* Null when out of memory. */
static ring *own_ring(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_ring_key);
    ring *own = has_ring_key ? pthread_getspecific(ring_key) : NULL;
    if (own || !has_ring_key || !(own = take_ring()) || pthread_setspecific(ring_key, own) == 0)
        return own;
    give_up_ring(own);
    return NULL;
}

const char *result_text(CUresult code) {
    bool has_detail = code != CUDA_SUCCESS && cupric_error_code() == (int)code && *cupric_error_message();
    ring *own = has_detail ? own_ring() : NULL;
    if (!own)
        return general_text(code);
    char *text = own->texts[own->next++ % COUNT_OF(own->texts)];
    snprintf(text, sizeof *own->texts, "%s%s", code == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory: " : "",
             cupric_error_message());
    return text;
}

CUresult cpu_cuGetErrorString(CUresult code, const char **text) {
    CU_TRY(cpu_cuGetErrorName(code, text));
    *text = result_text(code);
    return CUDA_SUCCESS;
}
