/* The names and error strings of results. */
#include "base/error_text.h"
#include "base/util.h"
#include "cpu/api/entry.h"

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

/* Programs compare or search for the first three, so they match NVIDIA's. */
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

/* Gives the detailed message if the calling thread's latest failure had this code, else a general one. */
CUresult cpu_cuGetErrorString(CUresult code, const char **text) {
    CU_TRY(cpu_cuGetErrorName(code, text));
    const char *detail = error_text_for_code(code, code == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory: " : "");
    *text = detail ? detail : general_text(code);
    return CUDA_SUCCESS;
}
