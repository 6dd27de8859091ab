#include "cpu/code/program.h"

#include "cpu/code/ptx_result.h"
#include "cpu/code/source_lines.h"
#include "image/cubin.h"
#include "image/image.h"

#include <stdlib.h>
#include <string.h>

/* PTX does not say how many machine registers a kernel needs. The assumed number is the most at which a
 * multiprocessor can still hold its full count of threads. */
enum { ASSUMED_REGISTERS = 32, MAX_REGISTERS = 255 };

CUresult image_result(cupric_status status) {
    switch (status) {
    case CUPRIC_OK:
        return CUDA_SUCCESS;
    case CUPRIC_UNSUPPORTED:
        return CU_FAIL(CUDA_ERROR_NO_BINARY_FOR_GPU, "the CPU device runs PTX as sm_%d, and %s",
                       PTX_ARCHITECTURE, cupric_error_message());
    case CUPRIC_OUT_OF_MEMORY:
        return CU_FAIL(CUDA_ERROR_OUT_OF_MEMORY, "%s", cupric_error_message());
    case CUPRIC_LIBRARY_NOT_FOUND:
        return CU_UNSUPPORTED("%s", cupric_error_message());
    default:
        return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "%s", cupric_error_message());
    }
}

static int compare_with_kernel(const void *name, const void *kernel) {
    return strcmp(name, (*(ptx_kernel *const *)kernel)->name);
}

static ptx_kernel **kernel_named(const ptx_program *program, const char *name) {
    if (!program->kernels.count)
        return NULL;
    return bsearch(name, program->kernels.items, program->kernels.count, sizeof(ptx_kernel *),
                   compare_with_kernel);
}

static void take_resource(void *argument, const char *name, cubin_resource which, uint32_t amount) {
    ptx_program *program = argument;
    ptx_kernel **kernel = kernel_named(program, name);
    if (!kernel)
        program->lacks_kernels = true;
    else if (which == CUBIN_REGISTERS && amount && amount <= MAX_REGISTERS)
        (*kernel)->machine_registers = amount;
    else if (which == CUBIN_STACK_BYTES && amount <= PTX_MAX_LOCAL_BYTES)
        (*kernel)->local_bytes = amount;
}

/* The JIT options apply only to code that a GPU would compile as it loads it, and a kernel's own directives
 * override them. */
static void assign_resources(const image_choice *chosen, const jit_options *options, ptx_program *program) {
    for (size_t i = 0; i < program->kernels.count; i++) {
        ptx_kernel *kernel = program->kernels.items[i];
        unsigned most = kernel->max_registers ? kernel->max_registers : options->max_registers;
        kernel->machine_registers = most ? min_size(most, ASSUMED_REGISTERS) : ASSUMED_REGISTERS;
        if (!chosen->cubin.bytes && options->max_threads && kernel->max_threads == PTX_MAX_BLOCK_THREADS)
            kernel->max_threads = min_size(options->max_threads, PTX_MAX_BLOCK_THREADS);
    }
    if (chosen->cubin.bytes)
        cubin_visit_resources(&chosen->cubin, take_resource, program);
}

static CUresult parse_units(const image *source, ptx_program *program) {
    for (size_t cursor = 0;;) {
        char *text;
        CU_TRY(image_result(image_next_ptx(source, &cursor, &text)));
        if (!text)
            return source->kind == IMAGE_CUBIN ? source_lines_fill(source, program) : CUDA_SUCCESS;
        CUresult result = result_from_ptx(ptx_parse(text, program));
        if (result == CUDA_SUCCESS && source->kind == IMAGE_CUBIN)
            result = source_lines_mark(text, &program->units.items[program->units.count - 1]);
        free(text);
        CU_TRY(result);
    }
}

static CUresult link_units(const image *source, ptx_program *program) {
    CUresult result = result_from_ptx(ptx_link(program));
    if (result != CUDA_ERROR_NOT_FOUND)
        return result;
    if (source->kind == IMAGE_PTX)
        return CU_FAIL(CUDA_ERROR_INVALID_PTX, "%s", cupric_error_message());
    if (cubin_is_relocatable(source))
        return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "%s: link the cubin first", cupric_error_message());
    return CU_FAIL(CUDA_ERROR_NO_BINARY_FOR_GPU,
                   "%s in the PTX that the cubin carries: rebuild each of its parts with -lineinfo",
                   cupric_error_message());
}

static CUresult load_image(image_source source, const jit_options *options, image_choice *chosen,
                           ptx_program *program) {
    image opened;
    if (!source.size)
        return CU_FAIL(CUDA_ERROR_INVALID_IMAGE, "the image is empty, or lies where nothing can be read");
    CU_TRY(image_result(image_open(source.bytes, source.size, &opened)));
    CU_TRY(image_result(image_choose(&opened, PTX_ARCHITECTURE, chosen)));
    CU_TRY(parse_units(&chosen->source, program));
    CU_TRY(link_units(&chosen->source, program));
    assign_resources(chosen, options, program);
    return CUDA_SUCCESS;
}

CUresult program_load(image_source source, const jit_options *options, ptx_program *program) {
    if (!source.bytes)
        return CU_INVALID("the image is null");
    image_choice chosen = {0};
    CUresult result = load_image(source, options, &chosen, program);
    image_choice_clear(&chosen);
    return jit_report(options, result, program);
}

CUresult program_find_kernel(const ptx_program *program, const char *name, size_t *index) {
    CU_REQUIRE(name);
    ptx_kernel **found = kernel_named(program, name);
    if (!found && program->lacks_kernels)
        return CU_FAIL(CUDA_ERROR_NO_BINARY_FOR_GPU,
                       "the cubin has PTX for only some of its kernels, and none for `%.300s`: "
                       "rebuild each of its parts with -lineinfo",
                       name);
    if (!found)
        return CU_FAIL(CUDA_ERROR_NOT_FOUND, "the image has no kernel named `%.300s`", name);
    *index = found - program->kernels.items;
    return CUDA_SUCCESS;
}

CUresult program_find_variable(const ptx_program *program, const char *name, size_t *index) {
    CU_REQUIRE(name);
    for (*index = 0; *index < program->variables.count; ++*index) {
        const ptx_variable *variable = &program->variables.items[*index];
        if (variable->strength && !variable->shared && strcmp(variable->name, name) == 0)
            return CUDA_SUCCESS;
    }
    if (kernel_named(program, name))
        return CU_INVALID("`%.300s` is a kernel, not a variable", name);
    return CU_FAIL(CUDA_ERROR_NOT_FOUND, "the image has no variable named `%.300s`", name);
}
