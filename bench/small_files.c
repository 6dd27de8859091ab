/* What registration adds to reading many small cached files into host memory, for bench/file_speed.py.
 *
 *   bench_small_files LIBCUFILE SCRATCH_FOLDER COUNT
 *
 * SCRATCH_FOLDER must not exist, and is removed. Prints JSON: the microseconds for a file through the library
 * and through pread, with no CUDA driver in the process and again with a context. */
#include "bench.h"
#include "generated/cufile_api.h"

#include <cupric/cupric.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORDS 1024

static PFN_cuFileHandleRegister register_file;
static PFN_cuFileHandleDeregister deregister_file;
static PFN_cuFileRead read_file;
static char **paths;
static size_t count;
static uint32_t words[WORDS];

static bool read_plainly(int fd) {
    return pread(fd, words, sizeof words, 0) == sizeof words;
}

static bool read_registered(int fd) {
    CUfileHandle_t handle;
    CUfileDescr_t file = {.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD, .handle.fd = fd};
    need(register_file(&handle, &file).err == CU_FILE_SUCCESS, "the library refused a file");
    bool is_whole = read_file(handle, words, sizeof words, 0, 0) == sizeof words;
    deregister_file(handle);
    return is_whole;
}

static double time_pass(bool (*read_all)(int fd)) {
    double start = now();
    for (size_t i = 0; i < count; i++) {
        int fd = open(paths[i], O_RDONLY);
        need(fd >= 0 && read_all(fd) && words[0] == i && words[WORDS - 1] == i, "a read went wrong");
        close(fd);
    }
    return now() - start;
}

static void report(const char *title) {
    double plain[RUNS], registered[RUNS];
    for (int run = 0; run < RUNS; run++) {
        plain[run] = time_pass(read_plainly);
        registered[run] = time_pass(read_registered);
    }
    double scale = 1e6 / (double)count;
    printf("\"%s\": [%g, %g]", title, median(registered, RUNS) * scale, median(plain, RUNS) * scale);
}

static const char *folder;

static void remove_files(void) {
    for (size_t i = 0; i < count && paths[i]; i++)
        unlink(paths[i]);
    rmdir(folder);
}

static void make_files(void) {
    need((paths = calloc(count, sizeof *paths)), "out of memory");
    need(mkdir(folder, 0700) == 0, "cannot create the scratch folder, or it exists");
    atexit(remove_files);
    for (size_t i = 0; i < count; i++) {
        words[0] = words[WORDS - 1] = (uint32_t)i;
        need(asprintf(&paths[i], "%s/%zu", folder, i) > 0, "out of memory");
        int fd = open(paths[i], O_WRONLY | O_CREAT, 0600);
        need(fd >= 0 && write(fd, words, sizeof words) == sizeof words, "cannot write a scratch file");
        close(fd);
    }
}

int main(int argc, char **argv) {
    need(argc == 4, "usage: bench_small_files LIBCUFILE SCRATCH_FOLDER COUNT");
    folder = argv[2];
    count = strtoul(argv[3], NULL, 10);
    need(count > 0, "the count must be a positive number");
    void *library = dlopen(argv[1], RTLD_NOW);
    need(library, dlerror());
    register_file = (PFN_cuFileHandleRegister)dlsym(library, "cuFileHandleRegister");
    deregister_file = (PFN_cuFileHandleDeregister)dlsym(library, "cuFileHandleDeregister");
    read_file = (PFN_cuFileRead)dlsym(library, "cuFileRead");
    need(register_file && deregister_file && read_file, "that library is not a libcufile");

    make_files();
    printf("{");
    report("with no driver");
    cupric_device *device;
    check(cupric_device_get(0, &device));
    check(cupric_device_set_current(device));
    printf(", ");
    report("with a context");
    puts("}");
    return 0;
}
