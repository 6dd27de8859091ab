/* The PTX engine: parse once, then run any number of grids, from any threads. It knows nothing of the driver
 * API. This is its whole interface; docs/internals/ptx.md describes what lies behind it. */
#ifndef CUPRIC_PTX_PTX_H
#define CUPRIC_PTX_PTX_H

#include "base/list.h"
#include "base/map.h"

#include <stdint.h>

/* What compute capability 9.0 allows. */
enum {
    PTX_ARCHITECTURE = 90,
    PTX_WARP_SIZE = 32,
    PTX_MAX_BLOCK_THREADS = 1024,
    PTX_MULTIPROCESSOR_WARPS = 64,
    PTX_MAX_SHARED_BYTES = 48 * 1024,
    PTX_MAX_CONSTANT_BYTES = 64 * 1024,
    PTX_MAX_LOCAL_BYTES = 512 * 1024,
    PTX_MAX_PARAMETER_BYTES = 32764,
};

/* Uninitialised memory and registers hold this, so that code which relies on zeros fails here too. */
enum { UNSET_BYTE = 0xcd };

/* Where a parameter or a variable lies in its state space. */
typedef struct {
    uint32_t offset, size;
} ptx_extent;

/* When a name is defined twice, the stronger definition wins. */
typedef enum { PTX_UNDEFINED, PTX_WEAK, PTX_STRONG } ptx_strength;

typedef struct ptx_program ptx_program;

/* A kernel or a device function. */
typedef struct {
    char *name;
    ptx_strength strength;
    bool is_kernel;
    uint32_t index, unit; /* in the program's lists */
    char *refusal;        /* the message that says why it cannot run, or null */

    /* A kernel's parameters lie in the launch's buffer, and a device function's in its frame. */
    LIST_OF(ptx_extent) parameters;
    uint32_t local_bytes; /* declared .local */
    /* The PTX line on which it prepares to synchronise the grid, or 0. In a linked kernel, this covers the
     * functions that it calls. */
    uint32_t grid_sync_line;

    /* Its IR, whose types are in ir.h. */
    LIST_OF(struct ptx_instruction) code;
    struct ptx_body *body;

    /* The rest is for kernels. */
    uint32_t parameter_bytes;
    uint32_t shared_bytes; /* static, as a GPU packs it */
    uint32_t max_threads;  /* in a block */
    /* From here on, 0 means that the kernel does not say. */
    uint32_t required_block[3], required_cluster[3];
    uint32_t max_cluster_blocks, max_registers;
    bool needs_cluster;
    uint32_t machine_registers; /* for whoever loads the program to fill in */
} ptx_function;

typedef ptx_function ptx_kernel;

/* The caller allocates memory for each variable that is defined and not shared. */
typedef struct {
    char *name;
    ptx_strength strength;
    size_t size; /* 0 for dynamic shared memory */
    uint32_t alignment;
    bool constant, managed, shared;
    LIST_OF(unsigned char) initial; /* the rest is zero */
    LIST_OF(struct ptx_relocation) relocations;
} ptx_variable;

typedef struct {
    uint32_t file, line;
} ptx_place;

/* The source line of the instructions from `ptx_line` up to the next origin. */
typedef struct {
    uint32_t ptx_line;
    ptx_place written;
    ptx_place inlined; /* the outermost call that it was inlined at, or else the same as `written` */
} ptx_origin;

typedef struct {
    uint32_t number;
    char *name;
} ptx_file;

typedef struct {
    unsigned architecture;
    LIST_OF(ptx_origin) origins; /* sorted by their line of PTX */
    LIST_OF(ptx_file) files;
} ptx_unit;

/* The last origin at or before a line of PTX, or null. */
ptx_origin *ptx_origin_of(const ptx_unit *unit, uint32_t line);

struct ptx_program {
    LIST_OF(ptx_function) functions;
    LIST_OF(ptx_variable) variables;
    LIST_OF(ptx_unit) units;
    LIST_OF(ptx_kernel *) kernels; /* sorted by name; filled in by ptx_link */
    size_t constant_bytes;         /* filled in by ptx_link */
    bool lacks_kernels;            /* for whoever loads it: the image has some that came with no PTX */

    /* The rest is private to the engine. */
    uint64_t first_function_address;
    word_map public_names;
    size_t text_bytes, instruction_count; /* of all its units */
    /* For each function, null or the one allocation into which a back end has translated its IR. */
    _Atomic(void *) *translations;
};

/* Adds one unit of text to a program that started as zeros. After a failure it can only be cleared.
 * CUPRIC_INVALID_ARGUMENT for what is malformed or over a limit. What is not implemented sets the `refusal`
 * of its function, or outside any gives CUPRIC_UNSUPPORTED. */
cupric_status ptx_parse(const char *text, ptx_program *program);

/* Whether `offered` defines something that `program` declares and lacks. */
bool ptx_supplies(const ptx_program *offered, const ptx_program *program);

/* Prepares the kernels, once every unit is parsed. CUPRIC_SYMBOL_NOT_FOUND if one uses an undefined name. */
cupric_status ptx_link(ptx_program *program);

void ptx_program_clear(ptx_program *program);

/* Writes a variable's initial value. `addresses` has an entry for each of the program's variables. */
void ptx_initialise(const ptx_program *program, const ptx_variable *variable, const uint64_t *addresses,
                    unsigned char *bytes);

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
    /* Describes an address that `acquire` did not find. In the message, the text follows "which is". */
    void (*describe)(uint64_t address, char *text, size_t capacity);
} ptx_memory;

/* What a kernel's malloc and free call, from any thread. */
typedef struct {
    uint64_t (*allocate)(void *owner, size_t size); /* 0 if there is no room */
    bool (*free)(void *owner, uint64_t address);    /* false unless `allocate` gave that address */
    void *owner;
} ptx_heap;

/* The caller has checked the dimensions and the shared size, and that the kernel has no refusal. */
typedef struct {
    const ptx_program *program;
    const ptx_kernel *kernel;
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros if there is none */
    bool cooperative;
    uint32_t dynamic_shared_bytes;
    unsigned char *parameters;
    const uint64_t *variable_addresses;
    const ptx_memory *memory;
    ptx_heap heap;
    unsigned host_threads;
    /* Asked every few milliseconds, from any thread. Gives null, or the reason to stop. */
    const char *(*poll)(void *watcher);
    void *watcher;
    const struct ptx_observer *observer; /* see observer.h; may be null */
} ptx_launch;

/* Why a grid stopped early. */
typedef enum {
    PTX_FAULT_FAILED = 1, /* a trap, a deadlock, or `poll` */
    PTX_FAULT_ASSERT,
    PTX_FAULT_ILLEGAL_ADDRESS,
    PTX_FAULT_MISALIGNED_ADDRESS,
    PTX_FAULT_INVALID_ADDRESS_SPACE,
    PTX_FAULT_ILLEGAL_INSTRUCTION,
    PTX_FAULT_INVALID_PC,
    PTX_FAULT_NOT_SUPPORTED,
    PTX_FAULT_OUT_OF_RESOURCES,
} ptx_fault;

/* Returns when the grid has finished, or has stopped at its first fault or because `poll` said so. It then
 * gives CUPRIC_INVALID_STATE, and the error's code is a ptx_fault. */
cupric_status ptx_run(const ptx_launch *launch);

#endif
