/* What the three compilers behind a program, and the linker, share. */
#ifndef CUPRIC_CORE_COMPILER_H
#define CUPRIC_CORE_COMPILER_H

#include "core/objects.h"

/* Options that the list owns. Zero-initialise it; `items` then ends with a null, or is null. */
typedef struct {
    char **items;
    size_t count;
} flag_list;

cupric_status flags_add(flag_list *list, const char *format, ...) PRINTF_LIKE(2);
/* `flags` is null, or ends with a null. */
cupric_status flags_add_all(flag_list *list, const char *const *flags);
/* Whether the option is there, with one dash or two, and with or without a value. `name` has no dash. */
bool flags_have(const flag_list *list, const char *name);
void flags_clear(flag_list *list);

/* A copy of `given`, or if that is null the current device's. */
cupric_status arch_settle(const char *given, char **arch);

/* 90 for "sm_90" or "compute_90a". */
unsigned arch_number(const char *arch);

/* Replaces `*data`, which may be null, with `size` bytes and a NUL for a compiler to fill. */
cupric_status output_allocate(size_t size, char **data);

/* Appends a log to the error message, and passes on the status. */
cupric_status fail_with_log(cupric_status status, const char *log);

/* Links, once, and fetches nothing. No other thread may be using the linker. */
cupric_status linker_complete(cupric_linker *linker);

struct cupric_program {
    refcount references;
    cupric_language language;
    char *arch;
    flag_list flags;
    bool uses_libdevice;
    _Atomic(void *) first; /* the compiler that cupric_program_handle lends */
    atomic_bool is_first_used;
    _Atomic cupric_pch_status pch_status;
    size_t source_count;
    cupric_code *sources[]; /* only their names and bytes matter */
};

typedef struct {
    const char *name;
    unsigned kinds; /* a bit for each that it can make */
    cupric_status (*open)(const cupric_program *program, void **compiler);
    /* Gives `code` its contents. A compiler runs once. */
    cupric_status (*run)(void *compiler, cupric_program *program, const char *const *names,
                         cupric_code *code);
    void (*close)(void *compiler);
} backend;

extern const backend nvrtc_backend, nvjitlink_backend, nvvm_backend;

#endif
