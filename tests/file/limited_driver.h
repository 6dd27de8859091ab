/* Running on preload/limited_driver.c. */
#ifndef CUPRIC_TESTS_FILE_LIMITED_DRIVER_H
#define CUPRIC_TESTS_FILE_LIMITED_DRIVER_H

#include "../support/check.h"
#include "generated/driver_api.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <unistd.h>

/* With the word "watched". */
typedef struct {
    atomic_int running_kernels;
    _Atomic(CUcontext) forbidden_context; /* pushing it fails the test */
} driver_watch;

/* Before the process first uses the driver. */
static inline driver_watch *use_limited_driver(const char *words) {
    char program[PATH_MAX] = "", library[PATH_MAX + 32];
    CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    *strrchr(program, '/') = '\0';
    snprintf(library, sizeof library, "%s/../lib/liblimited_driver.so", program);
    const char *device = getenv("CUPRIC_DEVICE");
    setenv("LIMITED_DEVICE", device ? device : "gpu", 1);
    setenv("LIMITED_DRIVER", words, 1);
    setenv("CUPRIC_DEVICE", "gpu", 1);
    setenv("CUPRIC_DRIVER_LIBRARY", library, 1);
    void *opened = dlopen(library, RTLD_NOW);
    CHECK(opened);
    return dlsym(opened, "limited_driver_watch");
}

#endif
