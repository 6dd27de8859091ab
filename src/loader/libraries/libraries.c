/* There is no lock here. Threads that race to load a library each open it, which dlopen makes harmless, and
 * the first to publish wins. So a fork, or a call from another library's constructor, cannot deadlock. */
#include "loader/libraries/libraries.h"

#include "base/util.h"
#include "loader/libraries/mapped.h"
#include "loader/libraries/vendor_cufile.h"
#include "loader/search/catalogue.h"
#include "loader/search/places.h"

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
    const char *prefix;            /* what the exports have before the vendor's names */
    bool may_have_versioned_names; /* as nvJitLink's first releases have, instead of the plain ones */
    bool is_older_runtime, is_cpu_device, is_vendor_cufile, has_per_thread_stream;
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
    if (!address && library->may_have_versioned_names) {
        char exported[128];
        snprintf(exported, sizeof exported, "__%s_12_0", name);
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
    TRY(search_library("cuda", NULL, &library->handle));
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

/* Which release the toolkit's libraries come from */

/* This only looks, so CUPRIC_DEVICE can still be changed, and the process can still fork. */
static cupric_status ask_driver_release(int *release) {
    loaded_library unpublished = {0};
    const loaded_library *driver = loaded[CUPRIC_LIBRARY_DRIVER];
    *release = 0;
    if (!driver && strcmp(device_choice(), "cpu") == 0)
        return CUPRIC_OK;
    cupric_status status = driver ? CUPRIC_OK : open_nvidia_driver(&unpublished);
    if (status != CUPRIC_OK)
        return status == CUPRIC_LIBRARY_NOT_FOUND ? CUPRIC_OK : status;
    PFN_cuDriverGetVersion get_version =
        (PFN_cuDriverGetVersion)find_in(driver ? driver : &unpublished, "cuDriverGetVersion", 2020);
    int version;
    if (get_version && get_version(&version) == CUDA_SUCCESS)
        *release = version / 1000;
    return CUPRIC_OK;
}

/* A driver for CUDA 12 loads nothing of CUDA 13's, while a later one takes both. */
static cupric_status match_driver(installation *match) {
    int release;
    TRY(ask_driver_release(&release));
    *match = (installation){.release = release == OLDER_RELEASE ? OLDER_RELEASE : 0};
    return CUPRIC_OK;
}

/* Where the driver leaves the choice open, NVRTC's release makes it. */
static cupric_status match_driver_and_nvrtc(installation *match) {
    TRY(match_driver(match));
    const loaded_library *nvrtc = loaded[CUPRIC_LIBRARY_NVRTC];
    search_result located;
    cupric_status status = nvrtc ? CUPRIC_OK : search_locate_library("nvrtc", match, &located);
    if (status != CUPRIC_OK)
        return status == CUPRIC_LIBRARY_NOT_FOUND ? CUPRIC_OK : status;
    installation of_nvrtc;
    installation_of(nvrtc ? nvrtc->path : located.path, &of_nvrtc);
    if (!match->release || match->release == of_nvrtc.release)
        *match = of_nvrtc;
    return CUPRIC_OK;
}

static cupric_status open_from_toolkit(const char *name, loaded_library *library) {
    const catalogue_item *item;
    installation match = {0};
    TRY(catalogue_find(ITEM_LIBRARY, name, &item));
    if (!search_variable(item->variable))
        TRY(strcmp(name, "nvrtc") == 0 ? match_driver(&match) : match_driver_and_nvrtc(&match));
    return search_library(name, &match, &library->handle);
}

static cupric_status open_nvidia_runtime(loaded_library *library) {
    TRY(open_from_toolkit("cudart", library));
    const char *path = path_of(library->handle);
    /* A file may have been renamed, but only CUDA 12's has this symbol. */
    int release =
        dlsym(library->handle, "cudaGetDeviceProperties_v2") ? OLDER_RELEASE : release_in_name(path);
    dlerror(); /* or the program's next call of it would report our miss */
    if (release && release < OLDER_RELEASE)
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "%s is the runtime of CUDA %d; that of CUDA 12 or 13 is needed",
                    path, release);
    library->is_older_runtime = release == OLDER_RELEASE;
    return CUPRIC_OK;
}

static cupric_status open_runtime(loaded_library *library) {
    TRY(read_stream_choice(library));
    if (!library_uses_cpu_device())
        return open_nvidia_runtime(library);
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
        return open_from_toolkit("nvrtc", library);
    case CUPRIC_LIBRARY_NVJITLINK:
        library->may_have_versioned_names = true;
        return open_from_toolkit("nvJitLink", library);
    case CUPRIC_LIBRARY_NVFATBIN:
        return open_from_toolkit("nvfatbin", library);
    case CUPRIC_LIBRARY_NVVM:
        return open_from_toolkit("nvvm", library);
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

cupric_status library_runtime_is_older(bool *is_older) {
    const loaded_library *library;
    TRY(load(CUPRIC_LIBRARY_RUNTIME, &library));
    *is_older = library->is_older_runtime;
    return CUPRIC_OK;
}

cupric_status library_installation(cupric_library which, installation *found) {
    const loaded_library *library;
    TRY(load(which, &library));
    installation_of(library->path, found);
    return CUPRIC_OK;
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
