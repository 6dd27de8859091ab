/* The options of the calls that load or link code. */
#ifndef CUPRIC_CPU_CODE_JIT_H
#define CUPRIC_CPU_CODE_JIT_H

#include "cpu/result.h"
#include "ptx/ptx.h"

typedef struct {
    char *buffer;
    unsigned capacity;
    void **size;
} jit_log;

/* `size` and `wall_time` point into the caller's array of option values, where the outputs are written. */
typedef struct {
    jit_log info, errors;
    void **wall_time;
    unsigned max_registers, max_threads; /* 0 if not given */
    bool verbose;
    int64_t started;
} jit_options;

CUresult jit_read(unsigned count, const CUjit_option *names, void **values, jit_options *options);

/* Fills in the outputs, and gives `result` back. `made` may be null. */
CUresult jit_report(const jit_options *options, CUresult result, const ptx_program *made);

#endif
