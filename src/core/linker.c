/* The linker, which also compiles PTX programs. */
#include "base/options.h"
#include "core/compiler.h"
#include "core/lto_preview.h"
#include "loader/vendor_fixes/compilers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct cupric_linker {
    refcount references;
    pthread_mutex_t lock;
    nvJitLinkHandle handle;
    char *arch;
    flag_list flags;
    enum { OPEN, LINKED, FAILED } stage; /* nvJitLink completes only once */
    cupric_code **inputs;                /* of a file, its contents */
    size_t input_count;
    signature_table signatures; /* once it has linked a cubin */
};

static cupric_status read_log(const cupric_linker *linker, cupric_log_kind kind, char **text) {
    bool is_info = kind == CUPRIC_LOG_INFO;
    size_t size;
    TRY((is_info ? call_nvJitLinkGetInfoLogSize : call_nvJitLinkGetErrorLogSize)(linker->handle, &size));
    TRY(output_allocate(size, text));
    return size ? (is_info ? call_nvJitLinkGetInfoLog : call_nvJitLinkGetErrorLog)(linker->handle, *text)
                : CUPRIC_OK;
}

static cupric_status with_log(const cupric_linker *linker, cupric_status status) {
    if (status != CUPRIC_NVJITLINK_ERROR || !linker->handle)
        return status;
    char *log = NULL;
    saved_error saved = error_save();
    read_log(linker, CUPRIC_LOG_ERRORS, &log);
    error_restore(saved);
    fail_with_log(status, log);
    free(log);
    return status;
}

static cupric_status set_up(cupric_linker *linker, const cupric_linker_options *options) {
    TRY(arch_settle(options->arch, &linker->arch));
    TRY(flags_add(&linker->flags, "-arch=%s", linker->arch));
    TRY(flags_add_all(&linker->flags, options->flags));
    /* nvJitLink applies this only to LTO-IR, and would still fuse the operations of PTX. */
    for (const char *const *flag = options->flags; flag && *flag; flag++)
        if (strcmp(*flag, "-fma=0") == 0 || strcmp(*flag, "-fma=false") == 0)
            TRY(flags_add(&linker->flags, "-Xptxas=--fmad=false"));
    const char **flags = (const char **)linker->flags.items;
    const char *fatal = compilers_find_fatal_arch(linker->flags.count, flags);
    if (fatal)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "\"%s\" is not an architecture such as sm_90", fatal);
    return with_log(linker, call_nvJitLinkCreate(&linker->handle, (uint32_t)linker->flags.count, flags));
}

cupric_status cupric_linker_create(const cupric_linker_options *options, cupric_linker **linker) {
    REQUIRE(linker);
    cupric_linker_options known;
    TRY(READ_OPTIONS(cupric_linker_options, options, &known));
    cupric_linker *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_linker){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    cupric_status status = set_up(made, &known);
    if (status == CUPRIC_OK)
        *linker = made;
    else
        cupric_linker_release(made);
    return status;
}

cupric_linker *cupric_linker_retain(cupric_linker *linker) {
    refcount_retain(&linker->references);
    return linker;
}

void cupric_linker_release(cupric_linker *linker) {
    if (!linker || !refcount_release(&linker->references))
        return;
    saved_error saved = error_save();
    if (linker->handle)
        call_nvJitLinkDestroy(&linker->handle);
    error_restore(saved);
    for (size_t i = 0; i < linker->input_count; i++)
        cupric_code_release(linker->inputs[i]);
    free(linker->inputs);
    signatures_clear(&linker->signatures);
    flags_clear(&linker->flags);
    free(linker->arch);
    free(linker);
}

static cupric_status add(cupric_linker *linker, cupric_code *code) {
    static const nvJitLinkInputType types[] = {
        [CUPRIC_CODE_CUBIN] = NVJITLINK_INPUT_CUBIN,   [CUPRIC_CODE_PTX] = NVJITLINK_INPUT_PTX,
        [CUPRIC_CODE_FATBIN] = NVJITLINK_INPUT_FATBIN, [CUPRIC_CODE_LTOIR] = NVJITLINK_INPUT_LTOIR,
        [CUPRIC_CODE_OBJECT] = NVJITLINK_INPUT_OBJECT, [CUPRIC_CODE_LIBRARY] = NVJITLINK_INPUT_LIBRARY,
    };
    if (linker->stage != OPEN)
        return FAIL(CUPRIC_INVALID_STATE, "nothing can be added to a linker that has linked");
    TRY(code_check(code));
    cupric_code **inputs = realloc(linker->inputs, (linker->input_count + 1) * sizeof *inputs);
    if (!inputs)
        return FAIL_NO_MEMORY();
    linker->inputs = inputs;
    cupric_code *contents = NULL;
    if (!code->data)
        TRY(code_read_file(code->kind, code->name, &contents));
    inputs[linker->input_count++] = contents ? contents : cupric_code_retain(code);
    if (contents && contents->had_byte_order_mark)
        code = contents;
    nvJitLinkInputType type = types[code->kind];
    return with_log(
        linker, code->data ? call_nvJitLinkAddData(linker->handle, type, code->data, code->size, code->name)
                           : call_nvJitLinkAddFile(linker->handle, type, code->name));
}

cupric_status cupric_linker_add(cupric_linker *linker, cupric_code *code) {
    REQUIRE(linker);
    REQUIRE(code);
    pthread_mutex_lock(&linker->lock);
    cupric_status status = add(linker, code);
    pthread_mutex_unlock(&linker->lock);
    return status;
}

static cupric_status fetch(const cupric_linker *linker, cupric_code *code) {
    bool is_ptx = code->kind == CUPRIC_CODE_PTX;
    TRY((is_ptx ? call_nvJitLinkGetLinkedPtxSize : call_nvJitLinkGetLinkedCubinSize)(linker->handle,
                                                                                     &code->size));
    TRY(output_allocate(code->size, &code->data));
    return is_ptx ? call_nvJitLinkGetLinkedPtx(linker->handle, code->data)
                  : call_nvJitLinkGetLinkedCubin(linker->handle, code->data);
}

cupric_status linker_complete(cupric_linker *linker) {
    linker->stage = FAILED;
    TRY(with_log(linker, call_nvJitLinkComplete(linker->handle)));
    linker->stage = LINKED;
    return CUPRIC_OK;
}

/* Of the static libraries, or of all the other inputs. */
static cupric_status add_signatures(cupric_linker *linker, bool of_libraries) {
    cupric_status status = CUPRIC_OK;
    for (size_t i = 0; i < linker->input_count && status == CUPRIC_OK; i++)
        if ((linker->inputs[i]->kind == CUPRIC_CODE_LIBRARY) == of_libraries)
            status = code_add_signatures(linker->inputs[i], arch_number(linker->arch), &linker->signatures);
    signatures_sort(&linker->signatures);
    return status;
}

static cupric_status complete_with_signatures(cupric_linker *linker) {
    lto_preview preview = {linker->arch, &linker->flags, linker->inputs, .input_count = linker->input_count};
    lto_preview_start(&preview);
    cupric_status status = linker_complete(linker);
    if (status != CUPRIC_OK) {
        lto_preview_finish(&preview, NULL);
        return status;
    }
    if ((status = lto_preview_finish(&preview, &linker->signatures)) == CUPRIC_OK)
        status = add_signatures(linker, false);
    if (status != CUPRIC_OK)
        linker->stage = FAILED;
    return status;
}

/* Static libraries are read only if need be: they may be large, and seldom add a kernel to the result. */
static cupric_status append_signatures(cupric_linker *linker, cupric_code *code) {
    if (signatures_lack_unmangled(&linker->signatures, code->data, code->size))
        TRY(add_signatures(linker, true));
    return signatures_append(&linker->signatures, &code->data, &code->size);
}

static cupric_status link_into(cupric_linker *linker, cupric_code *code) {
    if (code->kind != CUPRIC_CODE_CUBIN && code->kind != CUPRIC_CODE_PTX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "Unsupported target type \"%s\" for nvJitLink",
                    cupric_code_kind_name(code->kind));
    if (linker->stage == FAILED)
        return FAIL(CUPRIC_INVALID_STATE, "this linker has already failed to link; its error log says why");
    if (code->kind == CUPRIC_CODE_PTX && !flags_have(&linker->flags, "ptx"))
        return FAIL(CUPRIC_INVALID_ARGUMENT,
                    "the linker makes PTX only with link-time optimisation and its ptx option");
    if (linker->stage == OPEN)
        TRY(flags_have(&linker->flags, "ptx") ? linker_complete(linker) : complete_with_signatures(linker));
    TRY(with_log(linker, fetch(linker, code)));
    TRY(append_signatures(linker, code));
    for (size_t i = 0; i < linker->input_count; i++)
        for (size_t j = 0; j < linker->inputs[i]->name_count; j++)
            TRY(code_add_name(code, linker->inputs[i]->names[j].expression,
                              linker->inputs[i]->names[j].symbol));
    return read_log(linker, CUPRIC_LOG_INFO, &code->log);
}

cupric_status cupric_linker_link(cupric_linker *linker, cupric_code_kind kind, cupric_code **code) {
    REQUIRE(linker);
    REQUIRE(code);
    cupric_code *made;
    TRY(code_start(kind, "linked", &made));
    pthread_mutex_lock(&linker->lock);
    cupric_status status = link_into(linker, made);
    pthread_mutex_unlock(&linker->lock);
    if (status == CUPRIC_OK)
        *code = made;
    else
        cupric_code_release(made);
    return status;
}

cupric_status cupric_linker_log(cupric_linker *linker, cupric_log_kind kind, char **text) {
    REQUIRE(linker);
    REQUIRE(text);
    if ((unsigned)kind > CUPRIC_LOG_ERRORS)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no kind of log %d", (int)kind);
    char *log = NULL;
    pthread_mutex_lock(&linker->lock);
    cupric_status status = read_log(linker, kind, &log);
    pthread_mutex_unlock(&linker->lock);
    if (status == CUPRIC_OK)
        *text = log;
    else
        free(log);
    return status;
}

void *cupric_linker_handle(const cupric_linker *linker) {
    return linker->handle;
}

static cupric_status open_compiler(const cupric_program *program, void **compiler) {
    cupric_linker_options options = {sizeof options, program->arch,
                                     (const char *const *)program->flags.items};
    return cupric_linker_create(&options, (cupric_linker **)compiler);
}

static cupric_status run(void *compiler, cupric_program *program, const char *const *names,
                         cupric_code *code) {
    (void)names;
    TRY(add(compiler, program->sources[0]));
    return link_into(compiler, code);
}

static void close_compiler(void *compiler) {
    cupric_linker_release(compiler);
}

const backend nvjitlink_backend = {"nvJitLink", 1 << CUPRIC_CODE_CUBIN | 1 << CUPRIC_CODE_PTX, open_compiler,
                                   run, close_compiler};
