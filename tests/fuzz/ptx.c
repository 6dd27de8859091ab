/* PTX. What loads is also run for a moment, since no kernel may harm the host either. */
#include "load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARENA = 1 << 30, ARENA_BYTES = 1 << 17, THREADS = 34 };

unsigned fuzz_accepted;
static unsigned char *arena;

static bool acquire(uint64_t address, ptx_span *span) {
    *span = (ptx_span){ARENA, ARENA_BYTES, arena, false, NULL};
    return address - ARENA < ARENA_BYTES;
}

static void release(const ptx_span *span) {
    (void)span;
}

static void describe(uint64_t address, char *text, size_t capacity) {
    snprintf(text, capacity, "%s the arena", address < ARENA ? "below" : "above");
}

static uint64_t allocate(void *unused, size_t size) {
    (void)unused;
    return size < ARENA_BYTES ? ARENA : 0;
}

static bool free_allocated(void *unused, uint64_t address) {
    (void)unused;
    return address == ARENA;
}

static const char *stop_at_once(void *unused) {
    (void)unused;
    return "by the fuzz target";
}

/* Variables lie at the end of the arena. Those that do not fit get no address. */
static void place_variables(const ptx_program *program, uint64_t *addresses) {
    size_t left = ARENA_BYTES;
    for (size_t i = 0; i < program->variables.count; i++) {
        const ptx_variable *variable = &program->variables.items[i];
        if (!variable->strength || variable->shared || variable->size > left)
            continue;
        left = (left - variable->size) / 16 * 16;
        addresses[i] = ARENA + left;
        ptx_initialise(program, variable, addresses, arena + left);
    }
}

static void run_kernel(const ptx_program *program, const ptx_kernel *kernel) {
    static const ptx_memory memory = {acquire, release, describe};
    uint64_t *addresses = calloc(program->variables.count + 1, sizeof *addresses);
    unsigned char *parameters = malloc(max_size(kernel->parameter_bytes, 1));
    arena = calloc(ARENA_BYTES, 1);
    if (!addresses || !parameters || !arena)
        abort();
    for (size_t i = 0; i < kernel->parameter_bytes; i++)
        parameters[i] = (uint64_t)ARENA >> i % 8 * 8;
    for (size_t i = 0; i < KIB; i++)
        arena[i] = i * i * i >> 3;
    place_variables(program, addresses);
    ptx_run(&(ptx_launch){program, kernel, .grid = {2, 1, 1}, .block = {THREADS, 1, 1},
                          .dynamic_shared_bytes = 200, .parameters = parameters,
                          .variable_addresses = addresses, .memory = &memory,
                          .heap = {allocate, free_allocated, NULL}, .host_threads = 1, .poll = stop_at_once});
    free(arena);
    free(parameters);
    free(addresses);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    ptx_program program = {0};
    char *text = strndup((const char *)bytes, size);
    if (text && ptx_parse(text, &program) == CUPRIC_OK && ptx_link(&program) == CUPRIC_OK &&
        program.kernels.count && !program.kernels.items[0]->refusal) {
        run_kernel(&program, program.kernels.items[0]);
        fuzz_accepted++;
    }
    ptx_program_clear(&program);
    free(text);
    return 0;
}
