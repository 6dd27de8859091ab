#include "base/options.h"
#include "core/compiler.h"

#include <stdlib.h>
#include <string.h>

static const backend *const backends[] = {
    [CUPRIC_LANGUAGE_CXX] = &nvrtc_backend,
    [CUPRIC_LANGUAGE_PTX] = &nvjitlink_backend,
    [CUPRIC_LANGUAGE_NVVM] = &nvvm_backend,
};

static cupric_status set_up(cupric_program *program, const char *source,
                            const cupric_program_options *options) {
    size_t size = options->source_size ? options->source_size : strlen(source);
    TRY(cupric_code_create(CUPRIC_CODE_PTX, source, size, options->name ? options->name : "default_program",
                           &program->sources[0]));
    for (size_t i = 1; i < program->source_count; i++) {
        const cupric_source *extra = &options->extra_sources[i - 1];
        TRY(cupric_code_create(CUPRIC_CODE_PTX, extra->data, extra->size, extra->name, &program->sources[i]));
    }
    TRY(flags_add_all(&program->flags, options->flags));
    return arch_settle(options->arch, &program->arch);
}

cupric_status cupric_program_create(const char *source, const cupric_program_options *options,
                                    cupric_program **program) {
    REQUIRE(source);
    REQUIRE(program);
    cupric_program_options known;
    TRY(READ_OPTIONS(cupric_program_options, options, &known));
    if ((unsigned)known.language >= COUNT_OF(backends))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no language %d", (int)known.language);
    if (known.extra_source_count) {
        REQUIRE(known.extra_sources);
        if (known.language != CUPRIC_LANGUAGE_NVVM)
            return FAIL(CUPRIC_INVALID_ARGUMENT, "extra_sources is not supported by %s, but only for NVVM IR",
                        backends[known.language]->name);
    }
    if (known.extra_source_count >= MIB)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%zu extra sources are too many", known.extra_source_count);
    size_t count = 1 + known.extra_source_count;
    cupric_program *made = calloc(1, sizeof *made + count * sizeof *made->sources);
    if (!made)
        return FAIL_NO_MEMORY();
    made->references = 1;
    made->language = known.language;
    made->uses_libdevice = known.uses_libdevice;
    made->source_count = count;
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

static void close_compiler(const cupric_program *program, void *compiler) {
    saved_error saved = error_save();
    backends[program->language]->close(compiler);
    error_restore(saved);
}

void cupric_program_release(cupric_program *program) {
    if (!program || !refcount_release(&program->references))
        return;
    if (program->first)
        close_compiler(program, program->first);
    for (size_t i = 0; i < program->source_count; i++)
        cupric_code_release(program->sources[i]);
    flags_clear(&program->flags);
    free(program->arch);
    free(program);
}

static cupric_status open_first(cupric_program *program, void **compiler) {
    if (!program->first) {
        void *made, *none = NULL;
        TRY(backends[program->language]->open(program, &made));
        if (!atomic_compare_exchange_strong(&program->first, &none, made))
            close_compiler(program, made);
    }
    *compiler = program->first;
    return CUPRIC_OK;
}

cupric_status cupric_program_handle(cupric_program *program, void **handle) {
    REQUIRE(program);
    REQUIRE(handle);
    TRY(open_first(program, handle));
    if (program->language == CUPRIC_LANGUAGE_PTX)
        *handle = cupric_linker_handle(*handle);
    return CUPRIC_OK;
}

static cupric_status compile(cupric_program *program, const char *const *names, cupric_code *code) {
    const backend *chosen = backends[program->language];
    if (!(chosen->kinds >> code->kind & 1))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "Unsupported target type \"%s\" for %s",
                    cupric_code_kind_name(code->kind), chosen->name);
    void *compiler;
    bool is_first = !atomic_exchange(&program->is_first_used, true);
    TRY(is_first ? open_first(program, &compiler) : chosen->open(program, &compiler));
    cupric_status status = chosen->run(compiler, program, names, code);
    if (!is_first)
        close_compiler(program, compiler);
    return status;
}

cupric_status cupric_program_compile(cupric_program *program, cupric_code_kind kind, const char *const *names,
                                     cupric_code **code) {
    REQUIRE(program);
    REQUIRE(code);
    cupric_code *made;
    TRY(code_start(kind, program->sources[0]->name, &made));
    cupric_status status = compile(program, names, made);
    if (status == CUPRIC_OK)
        *code = made;
    else
        cupric_code_release(made);
    return status;
}

cupric_pch_status cupric_program_pch_status(const cupric_program *program) {
    return program->pch_status;
}

cupric_language cupric_program_language(const cupric_program *program) {
    return program->language;
}
