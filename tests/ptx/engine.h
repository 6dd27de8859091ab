/* What the tests that use the PTX engine directly, with no driver, share. */
#ifndef CUPRIC_TESTS_PTX_ENGINE_H
#define CUPRIC_TESTS_PTX_ENGINE_H

#include "../support/check.h"
#include "ptx/ptx.h"

/* The kernels' global memory is one allocation, at this address. */
enum { GLOBAL = 0x10000, GLOBAL_WORDS = 256 };
static _Alignas(16) uint32_t global_words[GLOBAL_WORDS];

/* A linked program with one kernel, which has that body. In it, %global is GLOBAL, %thread is %tid.x, and
 * `tile` is 256 bytes at shared address 0. The body starts on line BODY_LINE. */
enum { BODY_LINE = 7 };
static inline ptx_program program_with(const char *body) {
    static const char before[] =
        ".version 8.0 .target sm_90 .address_size 64\n"
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);\n"
        ".visible .entry kernel(.param .u64 argument) {\n"
        ".reg .b32 %r<8>, %thread; .reg .b64 %rd<4>, %global; .reg .pred %p<4>;\n"
        ".shared .align 16 .b8 tile[256]; .local .align 4 .b8 own[8];\n"
        "ld.param.u64 %global, [argument]; mov.u32 %thread, %tid.x;\n";
    char *text;
    CHECK(asprintf(&text, "%s%s\n}", before, body) > 0);
    ptx_program program = {0};
    CHECK_OK(ptx_parse(text, &program));
    CHECK_OK(ptx_link(&program));
    free(text);
    if (program.kernels.items[0]->refusal)
        FAIL_TEST("%s", program.kernels.items[0]->refusal);
    return program;
}

static inline bool acquire_global(uint64_t address, ptx_span *span) {
    *span = (ptx_span){GLOBAL, sizeof global_words, (unsigned char *)global_words, false, NULL};
    return address - GLOBAL < sizeof global_words;
}

static inline void release_global(const ptx_span *span) {
    (void)span;
}

static inline void describe_address(uint64_t address, char *text, size_t capacity) {
    snprintf(text, capacity, "%s the allocation", address < GLOBAL ? "below" : "above");
}

static inline const char *never_stop(void *watcher) {
    (void)watcher;
    return NULL;
}

/* On one host thread, so that blocks run in order. */
static inline ptx_launch launch_of(const ptx_program *program, uint32_t blocks, uint32_t threads) {
    static const ptx_memory memory = {acquire_global, release_global, describe_address};
    static const uint64_t no_addresses[1];
    static uint64_t argument = GLOBAL;
    return (ptx_launch){.program = program,
                        .kernel = program->kernels.items[0],
                        .grid = {blocks, 1, 1},
                        .block = {threads, 1, 1},
                        .parameters = (unsigned char *)&argument,
                        .variable_addresses = no_addresses,
                        .memory = &memory,
                        .host_threads = 1,
                        .poll = never_stop};
}

#endif
