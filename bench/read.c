/* The speed of one cached cuFileRead beside the bus, in one run.
 *
 *   bench_read LIBCUFILE SCRATCH_FILE [MiB]
 *
 * LIBCUFILE is any implementation's file. SCRATCH_FILE must not exist, and is removed. Every byte is checked.
 */
#include "base/util.h"
#include "bench.h"
#include "loader/calls.h"

#include <cupric/cupric.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#define WINDOW (64 * MIB)

static uint64_t word_at(size_t index) {
    return index * UINT64_C(0xD1342543DE82EF95) + 1;
}

static int make_file(const char *path, uint64_t *window, size_t size) {
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    need(fd >= 0, "cannot create the scratch file, or it exists");
    for (size_t at = 0; at < size; at += WINDOW) {
        for (size_t i = 0; i < WINDOW / 8; i++)
            window[i] = word_at(at / 8 + i);
        need(write(fd, window, WINDOW) == WINDOW, "cannot fill the scratch file");
    }
    fdatasync(fd);
    return fd;
}

static void verify(CUdeviceptr memory, uint64_t *window, size_t size) {
    for (size_t at = 0; at < size; at += WINDOW) {
        check(call_cuMemcpyDtoH(window, memory + at, WINDOW));
        for (size_t i = 0; i < WINDOW / 8; i++)
            need(window[i] == word_at(at / 8 + i), "the read gave a wrong byte");
    }
}

int main(int argc, char **argv) {
    need(argc == 3 || argc == 4, "usage: bench_read LIBCUFILE SCRATCH_FILE [MiB]");
    size_t size = round_up((argc == 4 ? strtoul(argv[3], NULL, 10) : 2048) * MIB, WINDOW);
    need(size > 0, "the size must be a positive number");
    void *library = dlopen(argv[1], RTLD_NOW), *window;
    need(library, dlerror());
    PFN_cuFileHandleRegister register_file = (PFN_cuFileHandleRegister)dlsym(library, "cuFileHandleRegister");
    PFN_cuFileRead read_file = (PFN_cuFileRead)dlsym(library, "cuFileRead");
    need(register_file && read_file, "that library is not a libcufile");

    cupric_device *device;
    CUdeviceptr memory;
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    check(call_cuMemAlloc(&memory, size));
    check(call_cuMemAllocHost(&window, WINDOW));
    CUfileDescr_t file = {.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD,
                          .handle.fd = make_file(argv[2], window, size)};
    CUfileHandle_t handle;
    CUfileError_t registration = register_file(&handle, &file);
    unlink(argv[2]);
    need(registration.err == CU_FILE_SUCCESS, "the library refused the file");

    /* The bus run also overwrites the device's memory, so each read starts from wrong bytes. */
    double bus[RUNS], read[RUNS];
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        for (size_t at = 0; at < size; at += WINDOW)
            check(call_cuMemcpyHtoDAsync(memory + at, window, WINDOW, NULL));
        check(call_cuCtxSynchronize());
        bus[run] = now() - start;
        start = now();
        need(read_file(handle, (void *)memory, size, 0, 0) == (ssize_t)size, "the read failed");
        read[run] = now() - start;
        verify(memory, window, size);
    }
    double gigabytes = (double)size / 1e9, first = read[0];
    printf("%s, %zu MiB, median of %d\n", cupric_device_name(device), size / MIB, RUNS);
    printf("pinned copy  %6.2f GB/s\n", gigabytes / median(bus));
    printf("first read   %6.2f GB/s  %.2f of the copy\n", gigabytes / first, median(bus) / first);
    printf("cached read  %6.2f GB/s  %.2f of the copy\n", gigabytes / median(read),
           median(bus) / median(read));
    return 0;
}
