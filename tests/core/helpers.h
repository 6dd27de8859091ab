/* What the tests of the core and of the file engine start from. */
#ifndef CUPRIC_TESTS_CORE_HELPERS_H
#define CUPRIC_TESTS_CORE_HELPERS_H

#include "../support/check.h"

#include <cupric/cupric.h>

static inline cupric_device *use_first_device(void) {
    cupric_device *device;
    CHECK_OK(cupric_device_get(0, &device));
    CHECK_OK(cupric_device_set_current(device));
    return device;
}

/* Only the kernel is left holding the program's code. */
static inline cupric_kernel *compile_kernel(const char *source, cupric_code_kind kind, const char *name) {
    cupric_program *program;
    cupric_code *code;
    cupric_kernel *kernel;
    CHECK_OK(cupric_program_create(source, NULL, &program));
    CHECK_OK(cupric_program_compile(program, kind, (const char *[]){name, NULL}, &code));
    cupric_program_release(program);
    CHECK_OK(cupric_kernel_create(code, name, &kernel));
    cupric_code_release(code);
    return kernel;
}

#endif
