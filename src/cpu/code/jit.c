#include "cpu/code/jit.h"

#include "base/clock.h"

#include <stdio.h>
#include <string.h>

static CUresult read_option(CUjit_option name, void **value, jit_options *options) {
    unsigned number = (unsigned)(uintptr_t)*value;
    jit_log *log = name == CU_JIT_INFO_LOG_BUFFER || name == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES
                       ? &options->info
                       : &options->errors;
    switch (name) {
    case CU_JIT_INFO_LOG_BUFFER:
    case CU_JIT_ERROR_LOG_BUFFER:
        log->buffer = *value;
        return CUDA_SUCCESS;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        *log = (jit_log){log->buffer, number, value};
        return CUDA_SUCCESS;
    case CU_JIT_WALL_TIME:
        options->wall_time = value;
        return CUDA_SUCCESS;
    case CU_JIT_LOG_VERBOSE:
        options->verbose = number;
        return CUDA_SUCCESS;
    case CU_JIT_MAX_REGISTERS:
        options->max_registers = number;
        return CUDA_SUCCESS;
    case CU_JIT_MAX_THREADS_PER_BLOCK:
        options->max_threads = number;
        return CUDA_SUCCESS;
    case CU_JIT_GLOBAL_SYMBOL_COUNT:
        return number ? CU_FAIL(CUDA_ERROR_NOT_SUPPORTED,
                                "the CPU device cannot bind a kernel's symbols to host addresses")
                      : CUDA_SUCCESS;
    case CU_JIT_LTO:
        return number ? CU_UNSUPPORTED("the CPU device cannot link LTO-IR: use nvJitLink") : CUDA_SUCCESS;
    default:
        /* The others control the generation of machine code, and none is generated. */
        return (unsigned)name < CU_JIT_BINARY_LOADER_THREAD_COUNT
                   ? CUDA_SUCCESS
                   : CU_INVALID("%d is not a JIT option", (int)name);
    }
}

CUresult jit_read(unsigned count, const CUjit_option *names, void **values, jit_options *options) {
    *options = (jit_options){.started = clock_now()};
    if (count && (!names || !values))
        return CU_INVALID("there are %u JIT options, but no array of them", count);
    for (unsigned i = 0; i < count; i++)
        CU_TRY(read_option(names[i], &values[i], options));
    return CUDA_SUCCESS;
}

static bool start_log(const jit_log *log, const char *text) {
    if (!log->buffer || !log->capacity)
        return false;
    snprintf(log->buffer, log->capacity, "%s", text);
    *log->size = (void *)(uintptr_t)strlen(log->buffer);
    return true;
}

static void list_kernels(const jit_log *log, const ptx_program *made) {
    size_t used = 0;
    for (size_t i = 0; i < made->kernels.count; i++) {
        const ptx_kernel *kernel = made->kernels.items[i];
        snprintf(log->buffer + used, log->capacity - used,
                 "kernel %s: %zu instructions, %u bytes shared, %u bytes local\n", kernel->name,
                 kernel->code.count, kernel->shared_bytes, kernel->local_bytes);
        used += strlen(log->buffer + used);
    }
    *log->size = (void *)(uintptr_t)used;
}

CUresult jit_report(const jit_options *options, CUresult result, const ptx_program *made) {
    float elapsed = (float)(clock_now() - options->started) / MILLISECOND;
    if (options->wall_time)
        memcpy(options->wall_time, &elapsed, sizeof elapsed);
    start_log(&options->errors, result == CUDA_SUCCESS ? "" : cupric_error_message());
    if (start_log(&options->info, "") && options->verbose && result == CUDA_SUCCESS && made)
        list_kernels(&options->info, made);
    return result;
}
