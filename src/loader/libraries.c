/* There is no lock here. Threads that race to load a library each open it, which dlopen makes harmless, and
 * the first to publish wins. So a fork, or a call from another library's constructor, cannot deadlock. */
#include "loader/libraries.h"

#include "base/util.h"
#include "loader/catalogue.h"
#include "loader/mapped.h"
#include "loader/search.h"
#include "loader/vendor_cufile.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef CUresult (*driver_lookup)(const char *name, void **function, int version, cuuint64_t flags,
                                  CUdriverProcAddressQueryResult *found);

typedef struct {
    void *handle;
    driver_lookup lookup; /* a driver's own way to find functions */
    void *(*runtime_lookup)(const char *name, bool has_per_thread_stream); /* the CPU device's */
    const char *prefix; /* what the exports have before the vendor's names */
    bool is_cpu_device, is_vendor_cufile, has_per_thread_stream;
    const char *path;
} loaded_library;

static const char cpu_device_file[] = "libcupric_cpu.so.0",
                  cpu_device_lookup[] = "cupric_cpu_get_proc_address";

static _Atomic(loaded_library *) loaded[CUPRIC_LIBRARY_NVVM + 1];

static const char *device_choice(void) {
    const char *choice = getenv("CUPRIC_DEVICE");
    return choice && *choice ? choice : "gpu";
}

/* The driver knows cuFoo_v2 as cuFoo, at the version that brought it. */
static void *ask_driver(const loaded_library *library, const char *name, int version) {
    enum { FIRST_WITH_PER_THREAD_STREAMS = 7000 };
    char stem[128];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "_"), name);
    cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    if (library->has_per_thread_stream) {
        flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
        version = version < FIRST_WITH_PER_THREAD_STREAMS ? FIRST_WITH_PER_THREAD_STREAMS : version;
    }
    void *address = NULL;
    CUdriverProcAddressQueryResult found;
    return library->lookup(stem, &address, version, flags, &found) == CUDA_SUCCESS ? address : NULL;
}

static any_function find_in(const loaded_library *library, const char *name, int version) {
    if (library->lookup)
        return (any_function)ask_driver(library, name, version);
    if (library->runtime_lookup)
        return (any_function)library->runtime_lookup(name, library->has_per_thread_stream);
    static const char *const suffixes[] = {"_ptsz", "_ptds", ""};
    void *address = NULL;
    if (library->is_vendor_cufile)
        return vendor_cufile_find(name, &address) == CUPRIC_OK ? (any_function)address : NULL;
    for (size_t i = library->has_per_thread_stream ? 0 : COUNT_OF(suffixes) - 1;
         !address && i < COUNT_OF(suffixes); i++) {
        char exported[128];
        snprintf(exported, sizeof exported, "%s%s%s", library->prefix, name, suffixes[i]);
        address = dlsym(library->handle, exported);
    }
    return (any_function)address;
}

static cupric_status read_stream_choice(loaded_library *library) {
    static const char variable[] = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM";
    const char *choice = getenv(variable);
    char *end = NULL;
    library->has_per_thread_stream = choice && strtol(choice, &end, 10) != 0;
    if (end && *end)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s is \"%s\"; it must be an integer", variable, choice);
    return CUPRIC_OK;
}

static const char *path_of(void *handle) {
    struct link_map *map;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

static cupric_status open_nvidia_driver(loaded_library *library) {
    TRY(search_library("cuda", &library->handle));
    if (dlsym(library->handle, cpu_device_lookup))
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND,
                    "the libcuda that was found is the CPU device's, from `cupric run --cpu`, "
                    "but CUPRIC_DEVICE asks for a GPU");
    if (!(library->lookup = (driver_lookup)dlsym(library->handle, "cuGetProcAddress_v2")))
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "NVIDIA's driver is older than CUDA 12. %s", DRIVER_REMEDY);
    /* The toolkit's link-time stub loads, but answers every call with an error. */
    if (!find_in(library, "cuInit", 2000))
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND,
                    "the libcuda that was found is a stub, not a driver: %s. "
                    "Correct any library path that leads there. %s",
                    path_of(library->handle), DRIVER_REMEDY);
    return CUPRIC_OK;
}

static cupric_status open_cpu_device(loaded_library *library) {
    TRY(search_beside_cupric(cpu_device_file, &library->handle));
    library->lookup = (driver_lookup)dlsym(library->handle, cpu_device_lookup);
    library->is_cpu_device = true;
    return CUPRIC_OK;
}

static cupric_status open_driver(loaded_library *library) {
    TRY(read_stream_choice(library));
    const char *choice = device_choice();
    if (strcmp(choice, "gpu") == 0)
        return open_nvidia_driver(library);
    if (strcmp(choice, "cpu") == 0)
        return open_cpu_device(library);
    if (strcmp(choice, "auto") != 0)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "CUPRIC_DEVICE is \"%s\"; it must be gpu, cpu or auto", choice);
    /* cuInit fails when there is no device. */
    cupric_status status = open_nvidia_driver(library);
    bool has_none = status == CUPRIC_OK ? ((PFN_cuInit)find_in(library, "cuInit", 2000))(0) != CUDA_SUCCESS
                                        : status == CUPRIC_LIBRARY_NOT_FOUND;
    return has_none ? open_cpu_device(library) : status;
}

static cupric_status open_runtime(loaded_library *library) {
    TRY(read_stream_choice(library));
    if (!library_uses_cpu_device())
        return search_library("cudart", &library->handle);
    /* NVIDIA's runtime needs private tables from NVIDIA's driver. */
    TRY(search_beside_cupric(cpu_device_file, &library->handle));
    *(void **)&library->runtime_lookup = dlsym(library->handle, "cupric_cpu_get_runtime_function");
    return CUPRIC_OK;
}

static cupric_status open_vendor_cufile(loaded_library *library) {
    void *address;
    TRY(vendor_cufile_find("cuFileDriverOpen", &address));
    if (!address)
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "the libcufile that was found has no cuFileDriverOpen");
    /* dlopen has no name for the program itself, which may be linked to the static library. */
    if (!(library->handle = library_around(address)))
        library->handle = dlopen(NULL, RTLD_LAZY);
    library->is_vendor_cufile = true;
    return CUPRIC_OK;
}

static cupric_status open_cufile(loaded_library *library) {
    cufile_choice choice;
    TRY(cupric__cufile_choice(strcmp(device_choice(), "cpu") == 0, &choice));
    if (choice != CHOICE_BUILTIN) {
        cupric_status status = open_vendor_cufile(library);
        if (choice == CHOICE_VENDOR || status != CUPRIC_LIBRARY_NOT_FOUND)
            return status;
    }
    /* Our own engine, never by the name libcufile: NVIDIA's may have been loaded under it. */
    library->prefix = "cupric__";
    return search_beside_cupric("libcupric.so.0", &library->handle);
}

static cupric_status open_library(cupric_library which, loaded_library *library) {
    library->prefix = "";
    switch (which) {
    case CUPRIC_LIBRARY_DRIVER:
        return open_driver(library);
    case CUPRIC_LIBRARY_RUNTIME:
        return open_runtime(library);
    case CUPRIC_LIBRARY_NVRTC:
        return search_library("nvrtc", &library->handle);
    case CUPRIC_LIBRARY_NVJITLINK:
        return search_library("nvJitLink", &library->handle);
    case CUPRIC_LIBRARY_NVFATBIN:
        return search_library("nvfatbin", &library->handle);
    case CUPRIC_LIBRARY_NVVM:
        return search_library("nvvm", &library->handle);
    default:
        return open_cufile(library);
    }
}

static cupric_status load(cupric_library which, const loaded_library **result) {
    loaded_library *winner = loaded[which];
    if (!winner) {
        loaded_library *mine = calloc(1, sizeof *mine);
        if (!mine)
            return FAIL_NO_MEMORY();
        cupric_status status = open_library(which, mine);
        if (status != CUPRIC_OK) {
            free(mine);
            return status;
        }
        mine->path = path_of(mine->handle);
        if (atomic_compare_exchange_strong(&loaded[which], &winner, mine))
            winner = mine;
        else
            free(mine);
    }
    *result = winner;
    return CUPRIC_OK;
}

cupric_status library_find(cupric_library which, const char *name, int version, any_function *function) {
    const loaded_library *library;
    TRY(load(which, &library));
    if ((*function = find_in(library, name, version)))
        return CUPRIC_OK;
    if (library->lookup && !library->is_cpu_device)
        return FAIL(CUPRIC_SYMBOL_NOT_FOUND, "%s is not in %s; it needs a driver for CUDA %d.%d or later",
                    name, library->path, version / 1000, version % 1000 / 10);
    return FAIL(CUPRIC_SYMBOL_NOT_FOUND, "%s is not in %s", name, library->path);
}

bool library_uses_cpu_device(void) {
    const loaded_library *driver = loaded[CUPRIC_LIBRARY_DRIVER];
    if (!driver && strcmp(device_choice(), "auto") != 0)
        return strcmp(device_choice(), "cpu") == 0;
    return load(CUPRIC_LIBRARY_DRIVER, &driver) == CUPRIC_OK && driver->is_cpu_device;
}

bool cupric__cufile_is_builtin(void) {
    const loaded_library *library;
    return load(CUPRIC_LIBRARY_CUFILE, &library) == CUPRIC_OK && !library->is_vendor_cufile;
}

/* Every transfer asks, and a process may have hundreds of libraries, so a miss stands until another loads. */
bool loader_driver_is_present(void) {
    static atomic_ullong missed_at;
    if (loaded[CUPRIC_LIBRARY_DRIVER])
        return true;
    unsigned long long count = mapped_load_count();
    if (count != missed_at && mapped_has("libcuda.so"))
        return true;
    missed_at = count;
    return false;
}

cupric_status cupric_library_path(cupric_library which, const char **path) {
    REQUIRE(path);
    if ((size_t)which >= COUNT_OF(loaded))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: there is no library %d", __func__, (int)which);
    const loaded_library *library;
    TRY(load(which, &library));
    *path = library->path;
    return CUPRIC_OK;
}
