/* Compiling NVVM IR. */
#include "core/compiler.h"
#include "loader/libraries/libraries.h"
#include "loader/search/search.h"

#include <stdlib.h>
#include <string.h>

static void close_compiler(void *compiler) {
    call_nvvmDestroyProgram((nvvmProgram *)&compiler);
}

static cupric_status open_compiler(const cupric_program *program, void **compiler) {
    (void)program;
    return call_nvvmCreateProgram((nvvmProgram *)compiler);
}

static cupric_status add_libdevice(nvvmProgram compiler) {
    search_result found;
    installation nvvm;
    TRY(library_installation(CUPRIC_LIBRARY_NVVM, &nvvm));
    TRY(search_matching_file(ITEM_BITCODE, "device", &nvvm, &found));
    cupric_code *libdevice;
    TRY(code_read_file(CUPRIC_CODE_LTOIR, found.path, &libdevice));
    if (!libdevice)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s is too large, or is not a regular file", found.path);
    cupric_status status =
        call_nvvmLazyAddModuleToProgram(compiler, libdevice->data, libdevice->size, "libdevice");
    cupric_code_release(libdevice);
    return status;
}

static cupric_status compile(flag_list *flags, nvvmProgram compiler, const cupric_program *program,
                             cupric_code_kind kind) {
    /* NVVM knows only virtual architectures. */
    bool is_real = strncmp(program->arch, "sm_", 3) == 0;
    TRY(flags_add(flags, "-arch=%s%s", is_real ? "compute_" : "", program->arch + (is_real ? 3 : 0)));
    TRY(flags_add_all(flags, (const char *const *)program->flags.items));
    if (kind == CUPRIC_CODE_LTOIR && !flags_have(flags, "gen-lto"))
        TRY(flags_add(flags, "-gen-lto"));
    for (size_t i = 0; i < program->source_count; i++) {
        const cupric_code *source = program->sources[i];
        TRY(call_nvvmAddModuleToProgram(compiler, source->data, source->size, source->name));
    }
    TRY(call_nvvmVerifyProgram(compiler, (int)flags->count, (const char **)flags->items));
    if (program->uses_libdevice)
        TRY(add_libdevice(compiler));
    return call_nvvmCompileProgram(compiler, (int)flags->count, (const char **)flags->items);
}

static cupric_status run(void *compiler, cupric_program *program, const char *const *names,
                         cupric_code *code) {
    (void)names;
    flag_list flags = {0};
    cupric_status status = compile(&flags, compiler, program, code->kind);
    flags_clear(&flags);
    size_t size;
    TRY(call_nvvmGetProgramLogSize(compiler, &size));
    TRY(output_allocate(size, &code->log));
    TRY(call_nvvmGetProgramLog(compiler, code->log));
    if (status != CUPRIC_OK)
        return fail_with_log(status, code->log);
    TRY(call_nvvmGetCompiledResultSize(compiler, &code->size));
    TRY(output_allocate(code->size, &code->data));
    return call_nvvmGetCompiledResult(compiler, code->data);
}

const backend nvvm_backend = {"NVVM", 1 << CUPRIC_CODE_PTX | 1 << CUPRIC_CODE_LTOIR, open_compiler, run,
                              close_compiler};
