/* The PTX engine: parse once, then run any number of grids, from any threads. It knows nothing of contexts,
 * streams or handles. */
#ifndef CUPRIC_CPU_PTX_PTX_H
#define CUPRIC_CPU_PTX_PTX_H

#include "cpu/list.h"

#include <stdint.h>

/* What compute capability 9.0 allows. */
enum {
    PTX_ARCHITECTURE = 90,
    PTX_WARP_SIZE = 32,
    PTX_MAX_BLOCK_THREADS = 1024,
    PTX_MAX_SHARED_BYTES = 48 * 1024,
    PTX_MAX_LOCAL_BYTES = 512 * 1024,
    PTX_MAX_PARAMETER_BYTES = 32764,
};

typedef struct {
    uint32_t offset, size;
} ptx_parameter;

typedef struct {
    char *name;
    LIST_OF(ptx_parameter) parameters;
    uint32_t parameter_bytes;
    uint32_t shared_bytes;      /* static; dynamic shared memory starts here */
    uint32_t local_bytes;       /* for each thread */
    uint32_t max_threads;       /* in a block */
    uint32_t required_block[3]; /* zeros when any shape will do */
    uint32_t row_count;
    LIST_OF(struct ptx_instruction) code;
    LIST_OF(struct ptx_preset) presets;
} ptx_kernel;

/* A .global or .const variable. Whoever loads the program gives it memory. */
typedef struct {
    size_t size;
    bool constant;
    LIST_OF(unsigned char) initial; /* the rest is zero */
} ptx_variable;

typedef struct {
    LIST_OF(ptx_kernel) kernels;
    LIST_OF(ptx_variable) variables;
    size_t text_bytes; /* of all its units */
} ptx_program;

/* Adds one unit of text to a program that started as zeros. After a failure it can only be cleared.
 * CUDA_ERROR_INVALID_PTX for what is malformed or over a limit, CUDA_ERROR_NOT_SUPPORTED for what is not
 * implemented. */
CUresult ptx_parse(const char *text, ptx_program *program);
void ptx_program_clear(ptx_program *program);

/* A range of addresses, and the host memory behind it. */
typedef struct {
    uint64_t address, size;
    unsigned char *bytes;
    bool read_only;
    void *owner;
} ptx_span;

/* How kernels reach global memory. Called from any thread. */
typedef struct {
    /* Finds the allocation that holds `address`, and keeps its bytes alive until `release`. */
    bool (*acquire)(uint64_t address, ptx_span *span);
    void (*release)(const ptx_span *span);
    /* Words an address that `acquire` did not find, to follow "which is". */
    void (*describe)(uint64_t address, char *text, size_t capacity);
} ptx_memory;

/* The caller has checked the dimensions and the shared size against the limits above. */
typedef struct {
    const ptx_kernel *kernel;
    uint32_t grid[3], block[3];
    uint32_t dynamic_shared_bytes;
    unsigned char *parameters;
    const uint64_t *variable_addresses;
    const ptx_memory *memory;
    unsigned host_threads;
} ptx_launch;

/* Returns when the grid has finished, or has stopped at its first fault. */
CUresult ptx_run(const ptx_launch *launch);

#endif
