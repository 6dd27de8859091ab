/* 32 threads make the first call into each library together, and all get the same answers. */
#include "../support/threads.h"
#include "loader/calls.h"

#include <cupric/cupric.h>

#define THREADS 32

static struct {
    const char *driver, *nvrtc;
    cupric_device *device;
} seen[THREADS];

static void use_driver(int index) {
    int version = 0;
    CHECK_OK(call_cuDriverGetVersion(&version));
    CHECK(version >= 12000);
    CHECK_OK(cupric_device_get(0, &seen[index].device));
    CHECK_OK(cupric_library_path(CUPRIC_LIBRARY_DRIVER, &seen[index].driver));
}

static void use_nvrtc(int index) {
    int major = 0, minor;
    CHECK_OK(call_nvrtcVersion(&major, &minor));
    CHECK(major >= 12);
    CHECK_OK(cupric_library_path(CUPRIC_LIBRARY_NVRTC, &seen[index].nvrtc));
}

static void use_both(int index) {
    (index % 2 ? use_driver : use_nvrtc)(index);
    (index % 2 ? use_nvrtc : use_driver)(index);
}

static void race_in_fresh_process(void) {
    run_together(THREADS, use_both);
    CHECK_CONTAINS(seen[0].nvrtc, "libnvrtc.so");
    for (int i = 1; i < THREADS; i++)
        CHECK(seen[i].driver == seen[0].driver && seen[i].nvrtc == seen[0].nvrtc &&
              seen[i].device == seen[0].device);
}

int main(void) {
    for (int round = 0; round < 10; round++)
        run_in_child(race_in_fresh_process);
}
