/* libcufile's use count, registrations and error codes. */
// LINK: cupric cufile
#include "helpers.h"

#include <signal.h>
#include <sys/resource.h>

static void use_count(void) {
    CUfileHandle_t handle;
    CHECK_CUFILE(cuFileDriverClose_v2(), CU_FILE_DRIVER_NOT_INITIALIZED);
    CHECK_CUFILE(cuFileBufDeregister(&handle), CU_FILE_DRIVER_CLOSING);
    CHECK_CUFILE(cuFileHandleRegister(&handle, NULL), CU_FILE_INVALID_VALUE);
    CHECK_EQUAL(cuFileUseCount(), 1);
    CHECK_CUFILE(cuFileDriverOpen(), CU_FILE_SUCCESS);

    char byte;
    int fd = scratch_file("x", 1);
    handle = register_file(fd);
    CHECK_EQUAL(cuFileUseCount(), 2);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    CHECK_EQUAL(cuFileRead(handle, &byte, 1, 0, 0), 1);
    CHECK_CUFILE(cuFileDriverClose_v2(), CU_FILE_SUCCESS);
    CHECK_EQUAL(cuFileUseCount(), 0);
    CHECK_IO_FAILS(cuFileRead(handle, &byte, 1, 0, 0), CU_FILE_HANDLE_NOT_REGISTERED);
}

static void handles(void) {
    CUfileHandle_t handle, other;
    int fd = scratch_file("x", 1), ends[2];
    char byte;
    CHECK_EQUAL(pipe(ends), 0);
    CHECK_CUFILE(try_register(-1, &handle), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(try_register(ends[0], &handle), CU_FILE_INVALID_FILE_TYPE);
    CHECK_CUFILE(try_register(open(".", O_RDONLY), &handle), CU_FILE_INVALID_FILE_TYPE);
    CHECK_CUFILE(try_register(reopen(fd, O_WRONLY | O_APPEND), &handle), CU_FILE_INVALID_FILE_OPEN_FLAG);
    CHECK_CUFILE(cuFileHandleRegister(&handle, &(CUfileDescr_t){.type = CU_FILE_HANDLE_TYPE_OPAQUE_WIN32}),
                 CU_FILE_IO_NOT_SUPPORTED);

    handle = register_file(fd);
    CHECK_CUFILE(try_register(fd, &other), CU_FILE_HANDLE_ALREADY_REGISTERED);
    cuFileHandleDeregister(handle);
    other = register_file(fd);
    cuFileHandleDeregister(handle); /* stale, so it must leave the new registration alone */
    cuFileHandleDeregister(NULL);
    CHECK_IO_FAILS(cuFileRead(handle, &byte, 1, 0, 0), CU_FILE_HANDLE_NOT_REGISTERED);
    CHECK_EQUAL(cuFileRead(other, &byte, 1, 0, 0), 1);

    CHECK_EQUAL(dup2(fd, 0), 0);
    CHECK_EQUAL(cuFileRead(register_file(0), &byte, 1, 0, 0), 1);
}

static void ranges(void) {
    char *contents = random_bytes(8192, 1), *memory = allocate_on_device(4096);
    CUfileHandle_t handle = register_file(scratch_file(contents, 8192));
    CHECK_IO_FAILS(cuFileRead(NULL, memory, 1, 0, 0), EINVAL);
    CHECK_IO_FAILS(cuFileRead(handle, NULL, 1, 0, 0), EINVAL);
    CHECK_IO_FAILS(cuFileRead(handle, memory, 1, -1, 0), CU_FILE_INVALID_VALUE);
    CHECK_IO_FAILS(cuFileRead(handle, memory, 1, 0, -1), CU_FILE_INVALID_VALUE);
    CHECK_IO_FAILS(cuFileRead(handle, memory, SIZE_MAX, 0, 0), CU_FILE_INVALID_VALUE);
    CHECK_IO_FAILS(cuFileRead(handle, memory, 4096, 0, 1), CU_FILE_CUDA_POINTER_RANGE_ERROR);
    /* The offset must not carry a transfer into the allocation next door. */
    char *neighbour = allocate_on_device(4096);
    if (neighbour > memory)
        CHECK_IO_FAILS(cuFileRead(handle, memory, 1, 0, neighbour - memory),
                       CU_FILE_CUDA_POINTER_RANGE_ERROR);
    else
        CHECK_IO_FAILS(cuFileRead(handle, neighbour, 1, 0, memory - neighbour),
                       CU_FILE_CUDA_POINTER_RANGE_ERROR);

    CHECK_CUFILE(cuFileBufRegister(memory, 4097, 0), CU_FILE_CUDA_POINTER_RANGE_ERROR);
    void *pinned;
    CHECK_OK(call_cuMemAllocHost(&pinned, 4096));
    CHECK_CUFILE(cuFileBufRegister(pinned, 64 * MIB, 0), CU_FILE_CUDA_POINTER_RANGE_ERROR);
    CHECK_CUFILE(cuFileBufRegister(memory, 0, 0), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBufRegister(memory, 100, 999), CU_FILE_INVALID_VALUE);
    CHECK_CUFILE(cuFileBufRegister(memory, 100, 0), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBufRegister(memory, 100, 0), CU_FILE_MEMORY_ALREADY_REGISTERED);
    CHECK_IO_FAILS(cuFileRead(handle, memory, 100, 0, 1), CU_FILE_INVALID_MAPPING_RANGE);
    CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileBufDeregister(memory), CU_FILE_MEMORY_NOT_REGISTERED);
    CHECK_EQUAL(cuFileRead(handle, memory, 100, 0, 1), 100);
    check_memory(memory + 1, contents, 100);
    free(contents);
}

static void file_system_errors(void) {
    void *memory = allocate_on_device(8 * MIB);
    int fd = scratch_file("x", 1);
    CHECK_IO_FAILS(cuFileRead(register_file(reopen(fd, O_WRONLY)), memory, 8 * MIB, 0, 0), EBADF);
    CHECK_IO_FAILS(cuFileWrite(register_file(reopen(fd, O_RDONLY)), memory, 8 * MIB, 0, 0), EBADF);
    CHECK_IO_FAILS(cuFileWrite(register_file(reopen(fd, O_RDONLY | O_DIRECT)), memory, 1, 0, 0), EBADF);
    CHECK_EQUAL(lseek(fd, 0, SEEK_END), 1);

    signal(SIGXFSZ, SIG_DFL);
    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){3 * MIB, 3 * MIB}), 0);
    CUfileHandle_t handle = register_file(fd);
    CHECK_IO_FAILS(cuFileWrite(handle, memory, 8 * MIB, 0, 0), EFBIG);
    CHECK_EQUAL(cuFileRead(handle, memory, 8 * MIB, 0, 0), 3 * MIB);
    CHECK_IO_FAILS(cuFileWrite(register_file(reopen(fd, O_WRONLY | O_DIRECT)), memory, 9, 3 * MIB + 1, 0),
                   EFBIG);
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGXFSZ));
}

/* The limit is lifted before the checks, whose own output may go to a file. */
static void size_limit_outside_transfers(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", scratch_file("xy", 2));
    cupric_file *file;
    struct rlimit before;
    CHECK_OK(cupric_file_open(path, CUPRIC_FILE_WRITE, &file));
    CHECK_CUFILE(cuFileSetParameterString(CUFILE_PARAM_ENV_LOGFILE_PATH, path), CU_FILE_SUCCESS);
    CHECK_CUFILE(cuFileDriverOpen(), CU_FILE_SUCCESS);
    CHECK_EQUAL(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_DFL);

    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max}), 0);
    CUfileError_t logged = cuFileBufDeregister(path), exported = cuFileExportPCIeTopology(path);
    cupric_status resized = cupric_file_resize(file, 5);
    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &before), 0);

    CHECK_FAILS(resized, CUPRIC_SYSTEM_ERROR, "File too large");
    CHECK_CUFILE(logged, CU_FILE_MEMORY_NOT_REGISTERED);
    CHECK_CUFILE(exported, CU_FILE_IO_ERROR);
    CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
    CHECK_OK(cupric_file_close(file));
}

int main(void) {
    use_count();
    size_limit_outside_transfers();
    handles();
    use_first_device();
    ranges();
    file_system_errors();
}
