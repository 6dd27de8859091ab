/* Linking: finding the functions and variables that each kernel can reach. That decides the layout of its
 * shared memory, and whether it can run at all. */
#include "ptx/ir.h"

#include <stdlib.h>
#include <string.h>

/* A limit on the names and constants that the kernels reach, summed over the kernels. It bounds the time and
 * memory that a hostile program can cost. */
enum { MAX_STEPS = 1 << 25 };

typedef struct {
    ptx_program *program;
    size_t steps;
    const ptx_kernel **reached_by; /* for each function, the latest kernel that has reached it */
    uint32_t *queue;

    /* For the kernel being linked. */
    ptx_kernel *kernel;
    size_t queued, done;
    uint32_t dynamic_alignment;
    bool calls_indirectly;
    bool certain; /* false while visiting the functions that only an indirect call might reach */
} walk;

static cupric_status undefined(const walk *w, const char *name) {
    if (!w->certain)
        return CUPRIC_OK;
    return FAIL(CUPRIC_SYMBOL_NOT_FOUND, "kernel %.200s uses `%.200s`, which is not defined", w->kernel->name,
                name);
}

static cupric_status take_step(walk *w) {
    if (++w->steps > MAX_STEPS)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the kernels reach more than %d names and constants in all",
                    MAX_STEPS);
    return CUPRIC_OK;
}

static void reach_function(walk *w, uint32_t index) {
    if (w->reached_by[index] != w->kernel)
        w->queue[w->queued++] = index;
    w->reached_by[index] = w->kernel;
}

static cupric_status reach_variable(walk *w, uint32_t index) {
    const ptx_variable *variable = &w->program->variables.items[index];
    ptx_kernel *kernel = w->kernel;
    if (!variable->strength)
        return undefined(w, variable->name);
    if (variable->shared && !variable->size)
        w->dynamic_alignment = max_size(w->dynamic_alignment, variable->alignment);
    if (!variable->shared || !variable->size || map_get(&kernel->body->shared_offsets, index + 1))
        return CUPRIC_OK;
    size_t packed_bytes = round_up(kernel->shared_bytes, variable->alignment) + variable->size;
    if (packed_bytes > PTX_MAX_SHARED_BYTES)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "`%.200s` takes kernel %.200s past %d bytes of shared memory",
                    variable->name, kernel->name, PTX_MAX_SHARED_BYTES);
    kernel->shared_bytes = packed_bytes;
    uint32_t offset = round_up(kernel->body->dynamic_shared_offset, variable->alignment);
    kernel->body->dynamic_shared_offset = offset + variable->size + SHARED_GAP_BYTES;
    TRY(APPEND(kernel->body->shared_variables, ((ptx_extent){offset, variable->size})));
    return map_put(&kernel->body->shared_offsets, index + 1, offset + 1);
}

static cupric_status visit(walk *w, const ptx_function *function) {
    if (function->body->builtin || (function->is_kernel && function != w->kernel))
        return CUPRIC_OK;
    if (!function->strength)
        return undefined(w, function->name);
    if (w->certain && function->refusal && !w->kernel->refusal &&
        !(w->kernel->refusal = strdup(function->refusal)))
        return FAIL_NO_MEMORY();
    w->calls_indirectly |= function->body->calls_indirectly;
    w->kernel->body->uses_reserved_shared |= function->body->uses_reserved_shared;
    if (!w->kernel->grid_sync_line)
        w->kernel->grid_sync_line = function->grid_sync_line;
    for (size_t i = 0; i < function->body->launch_constants.count; i++) {
        const ptx_constant *constant = &function->body->launch_constants.items[i];
        TRY(take_step(w));
        if (constant->kind == CONSTANT_FUNCTION)
            reach_function(w, constant->index);
        else if (constant->kind == CONSTANT_VARIABLE)
            TRY(reach_variable(w, constant->index));
    }
    return CUPRIC_OK;
}

static cupric_status visit_queued(walk *w, bool certain) {
    for (w->certain = certain; w->done < w->queued; w->done++)
        TRY(visit(w, &w->program->functions.items[w->queue[w->done]]));
    return CUPRIC_OK;
}

static cupric_status link_kernel(walk *w, ptx_kernel *kernel) {
    w->kernel = kernel;
    w->queued = w->done = 0;
    w->dynamic_alignment = 1;
    w->calls_indirectly = false;
    reach_function(w, kernel->index);
    TRY(visit_queued(w, true));
    for (size_t i = 0; w->calls_indirectly && i < w->program->functions.count; i++) {
        TRY(take_step(w));
        if (w->program->functions.items[i].body->address_taken)
            reach_function(w, i);
    }
    TRY(visit_queued(w, false));
    kernel->shared_bytes = round_up(kernel->shared_bytes, w->dynamic_alignment);
    kernel->body->dynamic_shared_offset = round_up(kernel->body->dynamic_shared_offset, w->dynamic_alignment);
    return APPEND(w->program->kernels, kernel);
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(ptx_kernel *const *)a)->name, (*(ptx_kernel *const *)b)->name);
}

static ptx_builtin builtin_named(const char *name) {
    for (ptx_builtin builtin = BUILTIN_NONE + 1; builtin < BUILTIN_COUNT; builtin++)
        if (strcmp(ptx_builtins[builtin].name, name) == 0)
            return builtin;
    return BUILTIN_NONE;
}

static cupric_status link_kernels(walk *w) {
    ptx_function *functions = w->program->functions.items;
    for (size_t i = 0; i < w->program->functions.count; i++)
        if (functions[i].strength == PTX_UNDEFINED)
            functions[i].body->builtin = builtin_named(functions[i].name);
    for (size_t i = 0; i < w->program->functions.count; i++)
        if (functions[i].is_kernel)
            TRY(link_kernel(w, &functions[i]));
    if (w->program->kernels.count)
        qsort(w->program->kernels.items, w->program->kernels.count, sizeof(ptx_kernel *), by_name);
    return CUPRIC_OK;
}

static cupric_status measure_constants(ptx_program *program) {
    for (size_t i = 0; i < program->variables.count; i++) {
        const ptx_variable *variable = &program->variables.items[i];
        if (variable->constant)
            program->constant_bytes = round_up(program->constant_bytes, variable->alignment) + variable->size;
    }
    if (program->constant_bytes > PTX_MAX_CONSTANT_BYTES)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there are %zu bytes of constant memory, and the limit is %d",
                    program->constant_bytes, PTX_MAX_CONSTANT_BYTES);
    return CUPRIC_OK;
}

cupric_status ptx_link(ptx_program *program) {
    /* Function addresses lie where no memory can, and each program gets a range of its own. */
    static atomic_uint programs;
    program->first_function_address = UINT64_C(0x7d) << 56 | (uint64_t)atomic_fetch_add(&programs, 1) << 24;
    TRY(measure_constants(program));

    size_t count = program->functions.count + 1;
    program->translations = calloc(count, sizeof *program->translations);
    if (!program->translations)
        return FAIL_NO_MEMORY();
    walk w = {program, .reached_by = calloc(count, sizeof *w.reached_by),
              .queue = calloc(count, sizeof *w.queue)};
    cupric_status result = w.reached_by && w.queue ? link_kernels(&w) : FAIL_NO_MEMORY();
    free(w.reached_by);
    free(w.queue);
    return result;
}
