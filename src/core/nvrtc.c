/* Compiling C++. */
#include "core/compiler.h"
#include "loader/libraries/libraries.h"
#include "loader/search/search.h"

#include <stdlib.h>
#include <string.h>

static cupric_status open_compiler(const cupric_program *program, void **compiler) {
    const cupric_code *source = program->sources[0];
    return call_nvrtcCreateProgram((nvrtcProgram *)compiler, source->data, source->name, 0, NULL, NULL);
}

static void close_compiler(void *compiler) {
    call_nvrtcDestroyProgram((nvrtcProgram *)&compiler);
}

/* They must be of NVRTC's own release. CUDA 12's wheels keep some of the runtime's headers with nvcc's. */
static cupric_status add_cuda_headers(flag_list *flags, bool *lacks_headers) {
    static const char *const headers[] = {"cudart", "cccl", "nvcc"};
    installation nvrtc;
    int minor;
    TRY(library_installation(CUPRIC_LIBRARY_NVRTC, &nvrtc));
    TRY(call_nvrtcVersion(&nvrtc.release, &minor));
    for (size_t i = 0; i < COUNT_OF(headers) - (nvrtc.release != OLDER_RELEASE); i++) {
        search_result found;
        cupric_status status = search_matching_header(headers[i], &nvrtc, &found);
        if (status == CUPRIC_LIBRARY_NOT_FOUND)
            *lacks_headers = true;
        else
            TRY(status == CUPRIC_OK ? flags_add(flags, "--include-path=%s", found.path) : status);
    }
    return CUPRIC_OK;
}

/* CUDA's own folders come last, so that the program's win. */
static cupric_status choose_flags(const cupric_program *program, cupric_code_kind kind, flag_list *flags,
                                  bool *lacks_headers) {
    TRY(flags_add(flags, "-arch=%s", program->arch));
    TRY(flags_add_all(flags, (const char *const *)program->flags.items));
    if (kind == CUPRIC_CODE_LTOIR && !flags_have(flags, "dlto") && !flags_have(flags, "dlink-time-opt"))
        TRY(flags_add(flags, "-dlto"));
    return flags_have(flags, "use-bundled-headers") ? CUPRIC_OK : add_cuda_headers(flags, lacks_headers);
}

static cupric_status fetch(nvrtcProgram compiler, cupric_status (*get_size)(nvrtcProgram, size_t *),
                           cupric_status (*get)(nvrtcProgram, char *), char **data, size_t *size) {
    TRY(get_size(compiler, size));
    TRY(output_allocate(*size, data));
    return *size ? get(compiler, *data) : CUPRIC_OK;
}

/* NVRTC still has the PTX that it made the cubin from. */
static cupric_status append_signatures(nvrtcProgram compiler, cupric_code *cubin) {
    char *ptx = NULL;
    size_t size;
    signature_table table = {0};
    cupric_status status = fetch(compiler, call_nvrtcGetPTXSize, call_nvrtcGetPTX, &ptx, &size);
    if (status == CUPRIC_OK && (status = signatures_add_image(&table, ptx, size, 0)) == CUPRIC_OK) {
        signatures_sort(&table);
        status = signatures_append(&table, &cubin->data, &cubin->size);
    }
    signatures_clear(&table);
    free(ptx);
    return status;
}

static cupric_status fetch_image(nvrtcProgram compiler, const flag_list *flags, cupric_code *code) {
    if (code->kind == CUPRIC_CODE_PTX)
        TRY(fetch(compiler, call_nvrtcGetPTXSize, call_nvrtcGetPTX, &code->data, &code->size));
    else if (code->kind == CUPRIC_CODE_LTOIR)
        TRY(fetch(compiler, call_nvrtcGetLTOIRSize, call_nvrtcGetLTOIR, &code->data, &code->size));
    else
        TRY(fetch(compiler, call_nvrtcGetCUBINSize, call_nvrtcGetCUBIN, &code->data, &code->size));
    if (code->size > 1 && code->kind == CUPRIC_CODE_CUBIN)
        return append_signatures(compiler, code);
    if (code->size > 1 || flags_have(flags, "fdevice-syntax-only"))
        return CUPRIC_OK;
    return FAIL(CUPRIC_INVALID_ARGUMENT, "NVRTC makes no %s with these options%s",
                cupric_code_kind_name(code->kind),
                code->kind == CUPRIC_CODE_CUBIN
                    ? "; a cubin needs a real architecture (sm_, not compute_) and no link-time optimisation"
                    : "");
}

static cupric_status compile(nvrtcProgram compiler, const flag_list *flags, const char *const *names,
                             cupric_code *code) {
    for (size_t i = 0; names && names[i]; i++)
        TRY(call_nvrtcAddNameExpression(compiler, names[i]));
    cupric_status status =
        call_nvrtcCompileProgram(compiler, (int)flags->count, (const char *const *)flags->items);
    size_t log_size;
    TRY(fetch(compiler, call_nvrtcGetProgramLogSize, call_nvrtcGetProgramLog, &code->log, &log_size));
    if (status != CUPRIC_OK && strstr(code->log, BYTE_ORDER_MARK))
        error_record(cupric_error_code(), "%s: NVRTC takes no byte-order mark in a header",
                     cupric_error_message());
    if (status != CUPRIC_OK)
        return fail_with_log(status, code->log);
    return fetch_image(compiler, flags, code);
}

/* NVRTC builds a precompiled header in a heap of fixed size, and says afterwards how much it would have
 * taken. */
static cupric_status compile_with_larger_heap(nvrtcProgram first, const cupric_program *program,
                                              const flag_list *flags, const char *const *names,
                                              cupric_code *code) {
    size_t size;
    void *second;
    TRY(call_nvrtcGetPCHHeapSizeRequired(first, &size));
    TRY(call_nvrtcSetPCHHeapSize(size));
    TRY(open_compiler(program, &second));
    cupric_status status = compile(second, flags, names, code);
    if (status == CUPRIC_OK)
        status = call_nvrtcGetPCHCreateStatus(second);
    close_compiler(second);
    return status;
}

static void settle_pch(nvrtcProgram compiler, cupric_program *program, const flag_list *flags,
                       const char *const *names, cupric_code_kind kind) {
    cupric_status status = call_nvrtcGetPCHCreateStatus(compiler);
    cupric_code *scratch = NULL;
    if (status == CUPRIC_NVRTC_ERROR && cupric_error_code() == NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED &&
        (status = code_start(kind, NULL, &scratch)) == CUPRIC_OK)
        status = compile_with_larger_heap(compiler, program, flags, names, scratch);
    cupric_code_release(scratch);
    bool was_tried =
        status != CUPRIC_NVRTC_ERROR || cupric_error_code() != NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED;
    program->pch_status = status == CUPRIC_OK ? CUPRIC_PCH_CREATED
                          : was_tried         ? CUPRIC_PCH_FAILED
                                              : CUPRIC_PCH_NOT_ATTEMPTED;
}

static cupric_status run_with(flag_list *flags, nvrtcProgram compiler, cupric_program *program,
                              const char *const *names, cupric_code *code) {
    bool lacks_headers = false;
    TRY(choose_flags(program, code->kind, flags, &lacks_headers));
    cupric_status status = compile(compiler, flags, names, code);
    if (status != CUPRIC_OK && lacks_headers && strstr(cupric_code_log(code), "open source file"))
        error_record(
            cupric_error_code(),
            "%sNot all of CUDA's headers were found for NVRTC's release. Install nvidia-cuda-runtime "
            "and nvidia-cuda-cccl (for NVRTC 12, nvidia-cuda-runtime-cu12, nvidia-cuda-cccl-cu12 and "
            "nvidia-cuda-nvcc-cu12), or set CUDA_HOME.",
            cupric_error_message());
    TRY(status);
    for (size_t i = 0; names && names[i]; i++) {
        const char *symbol;
        TRY(call_nvrtcGetLoweredName(compiler, names[i], &symbol));
        TRY(code_add_name(code, names[i], symbol));
    }
    if (flags_have(flags, "pch") || flags_have(flags, "create-pch"))
        settle_pch(compiler, program, flags, names, code->kind);
    return CUPRIC_OK;
}

static cupric_status run(void *compiler, cupric_program *program, const char *const *names,
                         cupric_code *code) {
    flag_list flags = {0};
    cupric_status status = run_with(&flags, compiler, program, names, code);
    flags_clear(&flags);
    return status;
}

const backend nvrtc_backend = {"NVRTC",
                               1 << CUPRIC_CODE_CUBIN | 1 << CUPRIC_CODE_PTX | 1 << CUPRIC_CODE_LTOIR,
                               open_compiler, run, close_compiler};
