#include "core/objects.h"
#include "core/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cupric_program {
    refcount references;
    char *source, *name;
    size_t flag_count;
    char *flags[]; /* the first names the architecture */
};

static size_t length_of(const char *const *list) {
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

static cupric_status copy_text(const char *text, char **copy) {
    return (*copy = strdup(text)) ? CUPRIC_OK : FAIL_NO_MEMORY();
}

static cupric_status make_arch_flag(const char *arch, char **flag) {
    char current[16];
    if (!arch) {
        cupric_device *device;
        TRY(cupric_device_current(&device));
        snprintf(current, sizeof current, "sm_%d", cupric_device_arch(device));
    }
    char *made;
    if (asprintf(&made, "-arch=%s", arch ? arch : current) < 0)
        return FAIL_NO_MEMORY();
    *flag = made;
    return CUPRIC_OK;
}

static cupric_status set_up(cupric_program *program, const char *source,
                            const cupric_program_options *options) {
    TRY(copy_text(source, &program->source));
    TRY(copy_text(options->name ? options->name : "default_program", &program->name));
    for (size_t i = 1; i < program->flag_count; i++)
        TRY(copy_text(options->flags[i - 1], &program->flags[i]));
    return make_arch_flag(options->arch, &program->flags[0]);
}

cupric_status cupric_program_create(const char *source, const cupric_program_options *options,
                                    cupric_program **program) {
    REQUIRE(source);
    REQUIRE(program);
    cupric_program_options known;
    TRY(READ_OPTIONS(cupric_program_options, options, &known));
    size_t flag_count = 1 + length_of(known.flags);
    cupric_program *made = calloc(1, sizeof *made + flag_count * sizeof *made->flags);
    if (!made)
        return FAIL_NO_MEMORY();
    made->references = 1;
    made->flag_count = flag_count;
    cupric_status status = set_up(made, source, &known);
    if (status == CUPRIC_OK)
        *program = made;
    else
        cupric_program_release(made);
    return status;
}

cupric_program *cupric_program_retain(cupric_program *program) {
    refcount_retain(&program->references);
    return program;
}

void cupric_program_release(cupric_program *program) {
    if (!program || !refcount_release(&program->references))
        return;
    for (size_t i = 0; i < program->flag_count; i++)
        free(program->flags[i]);
    free(program->source);
    free(program->name);
    free(program);
}

typedef cupric_status size_getter(nvrtcProgram, size_t *);
typedef cupric_status data_getter(nvrtcProgram, char *);

static cupric_status fetch(nvrtcProgram compiler, size_getter *get_size, data_getter *get, char **data,
                           size_t *size) {
    TRY(get_size(compiler, size));
    if (!(*data = calloc(*size + 1, 1)))
        return FAIL_NO_MEMORY();
    return *size ? get(compiler, *data) : CUPRIC_OK;
}

static cupric_status fetch_image(nvrtcProgram compiler, cupric_code_kind kind, cupric_code *code) {
    if (kind == CUPRIC_CODE_PTX)
        TRY(fetch(compiler, call_nvrtcGetPTXSize, call_nvrtcGetPTX, &code->data, &code->size));
    else
        TRY(fetch(compiler, call_nvrtcGetCUBINSize, call_nvrtcGetCUBIN, &code->data, &code->size));
    if (code->size > 1)
        return CUPRIC_OK;
    return FAIL(
        CUPRIC_INVALID_ARGUMENT, "NVRTC makes no %s with these options%s",
        kind == CUPRIC_CODE_PTX ? "PTX" : "cubin",
        kind == CUPRIC_CODE_PTX
            ? ""
            : "; a cubin needs a real architecture (sm_, not compute_) and no link-time optimisation");
}

static cupric_status fetch_names(nvrtcProgram compiler, const char *const *names, cupric_code *code) {
    size_t count = length_of(names);
    if (count && !(code->names = calloc(count, sizeof *code->names)))
        return FAIL_NO_MEMORY();
    code->name_count = count;
    for (size_t i = 0; i < count; i++) {
        const char *symbol;
        TRY(call_nvrtcGetLoweredName(compiler, names[i], &symbol));
        TRY(copy_text(names[i], &code->names[i].expression));
        TRY(copy_text(symbol, &code->names[i].symbol));
    }
    return CUPRIC_OK;
}

static cupric_status run_compiler(nvrtcProgram compiler, const cupric_program *program, cupric_code_kind kind,
                                  const char *const *names, cupric_code *code) {
    for (size_t i = 0; names && names[i]; i++)
        TRY(call_nvrtcAddNameExpression(compiler, names[i]));
    cupric_status status =
        call_nvrtcCompileProgram(compiler, (int)program->flag_count, (const char *const *)program->flags);
    size_t log_size;
    TRY(fetch(compiler, call_nvrtcGetProgramLogSize, call_nvrtcGetProgramLog, &code->log, &log_size));
    if (status != CUPRIC_OK)
        return FAIL_WITH_CODE(status, cupric_error_code(), "%s, compilation log:\n%s", cupric_error_message(),
                              code->log);
    TRY(fetch_image(compiler, kind, code));
    return fetch_names(compiler, names, code);
}

cupric_status cupric_program_compile(const cupric_program *program, cupric_code_kind kind,
                                     const char *const *names, cupric_code **code) {
    REQUIRE(program);
    REQUIRE(code);
    if (kind != CUPRIC_CODE_CUBIN && kind != CUPRIC_CODE_PTX)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: there is no kind of code %d", __func__, (int)kind);
    nvrtcProgram compiler;
    TRY(call_nvrtcCreateProgram(&compiler, program->source, program->name, 0, NULL, NULL));
    cupric_code *made = calloc(1, sizeof *made);
    if (made)
        made->references = 1;
    cupric_status status = made ? run_compiler(compiler, program, kind, names, made) : FAIL_NO_MEMORY();
    call_nvrtcDestroyProgram(&compiler);
    if (status == CUPRIC_OK)
        *code = made;
    else
        cupric_code_release(made);
    return status;
}
