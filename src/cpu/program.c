#include "cpu/program.h"

#include "image/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static CUresult from_image_status(cupric_status status) {
    if (status == CUPRIC_OK)
        return CUDA_SUCCESS;
    CUresult code = status == CUPRIC_OUT_OF_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY
                    : status == CUPRIC_UNSUPPORTED ? CUDA_ERROR_NOT_SUPPORTED
                                                   : CUDA_ERROR_INVALID_IMAGE;
    return CU_FAIL(code, "%s", cupric_error_message());
}

static CUresult parse_image(const void *bytes, ptx_program *program) {
    image opened;
    CU_TRY(from_image_status(image_open(bytes, IMAGE_MAX_SIZE, &opened)));
    size_t cursor = 0, units = 0;
    for (;; units++) {
        char *text;
        CU_TRY(from_image_status(image_next_ptx(&opened, &cursor, &text)));
        if (!text)
            break;
        CUresult result = ptx_parse(text, program);
        free(text);
        CU_TRY(result);
    }
    if (!units)
        return CU_FAIL(CUDA_ERROR_NO_BINARY_FOR_GPU, "the CPU device runs PTX, and this cubin carries none: "
                                                     "rebuild it with -lineinfo, or compile to PTX");
    return CUDA_SUCCESS;
}

static CUresult check_option(CUjit_option option) {
    switch (option) {
    case CU_JIT_WALL_TIME:
    case CU_JIT_INFO_LOG_BUFFER:
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
    /* These steer the making of machine code, and none is made. */
    case CU_JIT_MAX_REGISTERS:
    case CU_JIT_OPTIMIZATION_LEVEL:
    case CU_JIT_TARGET_FROM_CUCONTEXT:
    case CU_JIT_FALLBACK_STRATEGY:
    case CU_JIT_GENERATE_DEBUG_INFO:
    case CU_JIT_GENERATE_LINE_INFO:
    case CU_JIT_LOG_VERBOSE:
    case CU_JIT_CACHE_MODE:
        return CUDA_SUCCESS;
    default:
        if ((unsigned)option >= CU_JIT_NUM_OPTIONS)
            return CU_INVALID("%d is not a JIT option", (int)option);
        return CU_FAIL(CUDA_ERROR_NOT_SUPPORTED, "the CPU device does not support JIT option %d",
                       (int)option);
    }
}

static void **find_option(jit_options options, CUjit_option name) {
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == name)
            return &options.values[i];
    return NULL;
}

static void write_log(jit_options options, CUjit_option buffer_name, CUjit_option size_name,
                      const char *text) {
    void **buffer = find_option(options, buffer_name), **size = find_option(options, size_name);
    unsigned capacity = size ? (unsigned)(uintptr_t)*size : 0;
    if (!buffer || !*buffer || !capacity)
        return;
    snprintf(*buffer, capacity, "%s", text);
    *size = (void *)(uintptr_t)strlen(*buffer);
}

static double milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

CUresult program_load(const void *bytes, jit_options options, ptx_program *program) {
    if (!bytes)
        return CU_INVALID("the image is null");
    if (options.count && (!options.names || !options.values))
        return CU_INVALID("there are %u JIT options, but no array of them", options.count);
    for (unsigned i = 0; i < options.count; i++)
        CU_TRY(check_option(options.names[i]));

    double start = milliseconds_now();
    CUresult result = parse_image(bytes, program);
    float elapsed = (float)(milliseconds_now() - start);
    void **wall_time = find_option(options, CU_JIT_WALL_TIME);
    if (wall_time)
        memcpy(wall_time, &elapsed, sizeof elapsed);
    write_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
    write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
              result == CUDA_SUCCESS ? "" : cupric_error_message());
    return result;
}

CUresult program_find_kernel(const ptx_program *program, const char *name, size_t *index) {
    CU_REQUIRE(name);
    for (*index = 0; *index < program->kernels.count; ++*index)
        if (strcmp(program->kernels.items[*index].name, name) == 0)
            return CUDA_SUCCESS;
    return CU_FAIL(CUDA_ERROR_NOT_FOUND, "the image has no kernel named `%.300s`", name);
}
