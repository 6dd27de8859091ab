/* A driver for CUPRIC_DRIVER_LIBRARY that lacks what the words of LIMITED_DRIVER say, and passes everything
 * else to the device that LIMITED_DEVICE names, as CUPRIC_DEVICE would. */
#include "../limited_driver.h"

static PFN_cuGetProcAddress real_lookup;
static PFN_cuDeviceGetAttribute real_attribute;
static PFN_cuLibraryLoadData real_load;
static PFN_cuLaunchKernel real_launch;
static PFN_cuLaunchHostFunc real_call;
static PFN_cuCtxPushCurrent real_push;

#define EXPORTED __attribute__((visibility("default")))
EXPORTED driver_watch limited_driver_watch;

static bool has(const char *word) {
    const char *words = getenv("LIMITED_DRIVER");
    return words && strstr(words, word);
}

static CUresult refuse_to_register(void *memory, size_t size, unsigned flags) {
    (void)memory, (void)size, (void)flags;
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult report_watchdog(int *value, CUdevice_attribute attribute, CUdevice device) {
    CUresult result = real_attribute(value, attribute, device);
    if (attribute == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)
        *value = 1;
    return result;
}

static CUresult refuse_ptx(CUlibrary *library, const void *code, CUjit_option *jit, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    if (memcmp(code, "\177ELF", 4) != 0)
        return CUDA_ERROR_JIT_COMPILATION_DISABLED;
    return real_load(library, code, jit, jit_values, jit_count, options, values, count);
}

static void count_kernels(void *change) {
    limited_driver_watch.running_kernels += (int)(intptr_t)change;
}

static CUresult launch_and_count(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                                 unsigned height, unsigned depth, unsigned shared, CUstream stream,
                                 void **arguments, void **extra) {
    CHECK_EQUAL(real_call(stream, count_kernels, (void *)1), CUDA_SUCCESS);
    CUresult result = real_launch(function, x, y, z, width, height, depth, shared, stream, arguments, extra);
    CHECK_EQUAL(real_call(stream, count_kernels, (void *)-1), CUDA_SUCCESS);
    return result;
}

static CUresult push_unless_forbidden(CUcontext context) {
    CHECK(context != limited_driver_watch.forbidden_context);
    return real_push(context);
}

__attribute__((constructor)) static void open_real_driver(void) {
    const char *device = getenv("LIMITED_DEVICE");
    void *gpu = device && strcmp(device, "cpu") == 0 ? NULL : dlopen("libcuda.so.1", RTLD_NOW);
    PFN_cuInit start = gpu ? (PFN_cuInit)dlsym(gpu, "cuInit") : NULL;
    if (start && start(0) == CUDA_SUCCESS) {
        real_lookup = (PFN_cuGetProcAddress)dlsym(gpu, "cuGetProcAddress_v2");
    } else {
        Dl_info self;
        char path[4096];
        CHECK(dladdr(&real_lookup, &self));
        snprintf(path, sizeof path, "%.*s/libcupric_cpu.so.0",
                 (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
        real_lookup = (PFN_cuGetProcAddress)dlsym(dlopen(path, RTLD_NOW), "cupric_cpu_get_proc_address");
    }
    const struct {
        const char *name;
        void *slot;
    } used[] = {{"cuDeviceGetAttribute", &real_attribute},
                {"cuLibraryLoadData", &real_load},
                {"cuLaunchKernel", &real_launch},
                {"cuLaunchHostFunc", &real_call},
                {"cuCtxPushCurrent", &real_push}};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++)
        CHECK_EQUAL(real_lookup(used[i].name, used[i].slot, 12040, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL),
                    0);
}

EXPORTED CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                      CUdriverProcAddressQueryResult *found) {
    static const struct {
        const char *word, *name;
        void *function;
    } changes[] = {{"no-register", "cuMemHostRegister", (void *)refuse_to_register},
                   {"watchdog", "cuDeviceGetAttribute", (void *)report_watchdog},
                   {"no-jit", "cuLibraryLoadData", (void *)refuse_ptx},
                   {"watched", "cuLaunchKernel", (void *)launch_and_count},
                   {"watched", "cuCtxPushCurrent", (void *)push_unless_forbidden}};
    CUresult result = real_lookup(name, function, version, flags, found);
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        if (has(changes[i].word) && strcmp(name, changes[i].name) == 0)
            *function = changes[i].function;
    return result;
}
