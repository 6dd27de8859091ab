/* LTO-IR cannot be read, and nvJitLink gives either a cubin or PTX. So a second linker makes PTX of the
 * LTO-IR, for its kernels' signatures. It runs beside the first, which takes longer. */
#ifndef CUPRIC_CORE_LTO_PREVIEW_H
#define CUPRIC_CORE_LTO_PREVIEW_H

#include "core/compiler.h"

#include <pthread.h>

typedef struct {
    /* The first linker's, which the caller sets and keeps. */
    const char *arch;
    const flag_list *flags;
    cupric_code *const *inputs;
    size_t input_count;

    cupric_linker *linker;
    cupric_status status;
    bool has_thread;
    pthread_t thread;
} lto_preview;

void lto_preview_start(lto_preview *preview);

/* Must be called after the start, and waits for the second linker. Adds the signatures to `table`, unless
 * that is null. Fails only for want of memory: LTO-IR that does not link alone leaves its kernels' types
 * unknown. */
cupric_status lto_preview_finish(lto_preview *preview, signature_table *table);

#endif
