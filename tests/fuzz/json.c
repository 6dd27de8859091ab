/* cufile.json. Either the open fails with a message that gives the place, or every setting is within its
 * range and the engine works under them. */
#include "../file/helpers.h"
#include "target.h"

#include <limits.h>
#include <sys/mman.h>

#define SIZE (100 * KIB)

/* libFuzzer keeps the input of a crash, and not that of an exit. */
#undef FAIL_TEST
#define FAIL_TEST(...) (fprintf(stderr, __VA_ARGS__), abort())

unsigned fuzz_accepted;

static int settings_file, data_file;
static char path[64], *contents;

static void set_up(void) {
    CHECK((settings_file = memfd_create("cufile.json", 0)) >= 0);
    CHECK((data_file = memfd_create("data", 0)) >= 0);
    CHECK_EQUAL(write(data_file, contents = random_bytes(SIZE, 1), SIZE), SIZE);
    snprintf(path, sizeof path, "/proc/self/fd/%d", settings_file);
    setenv("CUFILE_ENV_PATH_JSON", path, 1);
    /* This wins over the input, which could otherwise make a log anywhere. */
    setenv("CUFILE_LOGFILE_PATH", "/dev/null", 1);
}

static void check_refusal(size_t size) {
    const char *message = cupric_error_message();
    CHECK(strncmp(message, path, strlen(path)) == 0);
    char *rest = strchr(message, ':');
    CHECK(size > MIB || (rest && strtoul(rest + 1, &rest, 10) > 0 && strtoul(rest + 1, NULL, 10) > 0));
}

static void check_settings(void) {
    size_t value, least, most;
    for (int i = 0; i <= CUFILE_PARAM_PROPERTIES_BATCH_IO_TIMEOUT_MS; i++) {
        CHECK_CUFILE(cuFileGetParameterSizeT(i, &value), CU_FILE_SUCCESS);
        CHECK_CUFILE(cuFileGetParameterMinMaxValue(i, &least, &most), CU_FILE_SUCCESS);
        CHECK(least <= value && value <= most);
    }
    char text[PATH_MAX];
    for (int i = 0; i <= CUFILE_PARAM_LOG_DIR; i++)
        CHECK_CUFILE(cuFileGetParameterString(i, text, sizeof text), CU_FILE_SUCCESS);
}

static void check_transfers(void) {
    static char memory[SIZE];
    CUfileHandle_t handle = register_file(data_file);
    for (io_way way = BLOCKING; way <= IN_BATCH; way++) {
        memset(memory, 0, SIZE);
        CHECK_EQUAL(transfer_by(way, CUFILE_READ, handle, memory, SIZE, 5, 0), SIZE - 5);
        CHECK(memcmp(memory, contents + 5, SIZE - 5) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!contents)
        set_up();
    CHECK_EQUAL(pwrite(settings_file, bytes, size, 0), size);
    CHECK_EQUAL(ftruncate(settings_file, (off_t)size), 0);
    CUfileOpError code = cuFileDriverOpen().err;
    if (code == CU_FILE_SUCCESS) {
        check_settings();
        check_transfers();
        CHECK_CUFILE(cuFileDriverClose(), CU_FILE_SUCCESS);
        fuzz_accepted++;
    } else {
        CHECK_EQUAL(code, CU_FILE_DRIVER_INVALID_PROPS);
        check_refusal(size);
    }
    CHECK_EQUAL(cuFileUseCount(), 0);
    return 0;
}
