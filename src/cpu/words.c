/* The words for results. */
#include "cpu/words.h"

#include "base/util.h"
#include "cpu/entry.h"

#include <stdio.h>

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

/* Callers may keep the pointer for ever, even past the end of their thread, so the text goes in a ring. */
const char *result_text(CUresult code) {
    static char ring[256][768];
    static atomic_uint next;
    if (code == CUDA_SUCCESS || cupric_error_code() != (int)code || !*cupric_error_message())
        return general_text(code);
    char *text = ring[atomic_fetch_add(&next, 1) % COUNT_OF(ring)];
    snprintf(text, sizeof *ring, "%s%s", code == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory: " : "",
             cupric_error_message());
    return text;
}

CUresult cpu_cuGetErrorString(CUresult code, const char **text) {
    CU_TRY(cpu_cuGetErrorName(code, text));
    *text = result_text(code);
    return CUDA_SUCCESS;
}
