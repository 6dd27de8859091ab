#include "core/lto_preview.h"

#include "base/thread.h"
#include "image/fatbin.h"

#include <string.h>

typedef struct {
    unsigned architecture;
    bool has_lto_ir;
} inspection;

static bool inspect(void *argument, const image *fatbin) {
    inspection *found = argument;
    return found->has_lto_ir = fatbin_has_lto_ir(fatbin, found->architecture);
}

/* nvJitLink makes PTX only if all that it is given has LTO-IR. */
static bool is_all_lto_ir(const cupric_code *code, const char *arch) {
    inspection found = {arch_number(arch), code->kind == CUPRIC_CODE_LTOIR};
    image opened;
    if (code->data && code->kind == CUPRIC_CODE_OBJECT)
        image_visit_object(code->data, code->size, inspect, &found);
    else if (code->data && code->kind == CUPRIC_CODE_LIBRARY)
        image_visit_archive(code->data, code->size, inspect, &found);
    else if (code->data && code->kind == CUPRIC_CODE_FATBIN &&
             image_open(code->data, code->size, &opened) == CUPRIC_OK && opened.kind == IMAGE_FATBIN)
        inspect(&found, &opened);
    return found.has_lto_ir;
}

static cupric_status link_with(flag_list *flags, lto_preview *preview) {
    /* -O0 would be quicker, but nvJitLink lets it change the code of the process's other links. The first
     * flag is the architecture, and -r does not go with -ptx. */
    for (size_t i = 1; i < preview->flags->count; i++)
        if (strcmp(preview->flags->items[i], "-r") != 0)
            TRY(flags_add(flags, "%s", preview->flags->items[i]));
    TRY(flags_add(flags, "-ptx"));
    cupric_linker_options options = {sizeof options, preview->arch, (const char *const *)flags->items};
    TRY(cupric_linker_create(&options, &preview->linker));
    for (size_t i = 0; i < preview->input_count; i++)
        if (is_all_lto_ir(preview->inputs[i], preview->arch))
            TRY(cupric_linker_add(preview->linker, preview->inputs[i]));
    return linker_complete(preview->linker);
}

/* It makes only the calls that the loader moves to a thread of its own, as nvJitLink leaks on each new one.
 */
static void *run(void *argument) {
    lto_preview *preview = argument;
    flag_list flags = {0};
    preview->status = link_with(&flags, preview);
    flags_clear(&flags);
    return NULL;
}

void lto_preview_start(lto_preview *preview) {
    bool is_needed = false;
    for (size_t i = 0; i < preview->input_count && !is_needed; i++)
        is_needed = is_all_lto_ir(preview->inputs[i], preview->arch);
    if (!is_needed || !flags_have(preview->flags, "lto"))
        return;
    preview->has_thread = thread_start("cupric-lto", run, preview, &preview->thread) == CUPRIC_OK;
    if (!preview->has_thread)
        run(preview);
}

cupric_status lto_preview_finish(lto_preview *preview, signature_table *table) {
    if (preview->has_thread)
        pthread_join(preview->thread, NULL);
    cupric_code *ptx = NULL;
    cupric_status status = preview->status;
    if (table && preview->linker && status == CUPRIC_OK)
        status = cupric_linker_link(preview->linker, CUPRIC_CODE_PTX, &ptx);
    if (ptx)
        status = code_add_signatures(ptx, 0, table);
    cupric_code_release(ptx);
    cupric_linker_release(preview->linker);
    return table && status == CUPRIC_OUT_OF_MEMORY ? FAIL_NO_MEMORY() : CUPRIC_OK;
}
