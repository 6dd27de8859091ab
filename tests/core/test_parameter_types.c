/* Asking for the types of a kernel's parameters, and source that begins with a byte-order mark. */
#include "../support/threads.h"
#include "helpers.h"

#define PARAMETERS "(float, unsigned, bool, double *, float4) {}"

static cupric_kernel *kernel;
static const cupric_parameter_kind *expected;

static void ask(int unused) {
    (void)unused;
    use_first_device();
    const cupric_parameter_type *types;
    size_t count;
    CHECK_OK(cupric_kernel_parameter_types(kernel, NULL, &types, &count));
    CHECK_EQUAL(count, 5);
    for (size_t i = 0; i < count; i++) {
        /* Newer compilers mark pointers in PTX. */
        if (types[i].kind != CUPRIC_PARAMETER_POINTER || i != 3)
            CHECK_EQUAL(types[i].kind, expected[i]);
        CHECK(!types[i].is_inferred);
    }
}

static cupric_kernel *link_with_optimisation(const char *source) {
    cupric_program *program;
    cupric_linker *linker;
    cupric_code *ir, *cubin;
    cupric_kernel *made;
    cupric_linker_options options = {sizeof options, .flags = (const char *[]){"-lto", NULL}};
    CHECK_OK(cupric_program_create(source, NULL, &program));
    CHECK_OK(cupric_program_compile(program, CUPRIC_CODE_LTOIR, NULL, &ir));
    CHECK_OK(cupric_linker_create(&options, &linker));
    CHECK_OK(cupric_linker_add(linker, ir));
    CHECK_OK(cupric_linker_link(linker, CUPRIC_CODE_CUBIN, &cubin));
    CHECK_OK(cupric_kernel_create(cubin, "k", &made));
    cupric_code_release(cubin);
    cupric_linker_release(linker);
    cupric_code_release(ir);
    cupric_program_release(program);
    return made;
}

static void check_kinds(cupric_kernel *made, const cupric_parameter_kind *kinds) {
    kernel = made;
    expected = kinds;
    run_together(4, ask);
    cupric_kernel_release(kernel);
}

int main(void) {
    use_first_device();
    check_kinds(compile_kernel("\xef\xbb\xbf__global__ void k" PARAMETERS, CUPRIC_CODE_CUBIN, "k"),
                (cupric_parameter_kind[]){CUPRIC_PARAMETER_FLOAT, CUPRIC_PARAMETER_UNSIGNED,
                                          CUPRIC_PARAMETER_BOOL, CUPRIC_PARAMETER_POINTER,
                                          CUPRIC_PARAMETER_STRUCT});
    check_kinds(link_with_optimisation("extern \"C\" __global__ void k" PARAMETERS),
                (cupric_parameter_kind[]){CUPRIC_PARAMETER_FLOAT, CUPRIC_PARAMETER_INTEGER,
                                          CUPRIC_PARAMETER_INTEGER, CUPRIC_PARAMETER_INTEGER,
                                          CUPRIC_PARAMETER_STRUCT});
    size_t count;
    cupric_program *program;
    CHECK_FAILS(cupric_kernel_parameter_types(NULL, NULL, NULL, &count), CUPRIC_INVALID_ARGUMENT,
                "kernel is null");
    CHECK_FAILS(cupric_program_create("\xff\xfe/\0/\0", NULL, &program), CUPRIC_INVALID_ARGUMENT,
                "is UTF-16");
    return 0;
}
