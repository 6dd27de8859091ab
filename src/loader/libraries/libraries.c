/* There is no lock here. Threads that race to load a library each open it, which dlopen makes harmless, and
 * the first to publish wins. So a fork, or a call from another library's constructor, cannot deadlock. */
#include "loader/libraries/libraries.h"

#include "base/util.h"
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
    driver_lookup lookup; /* a driver's cuGetProcAddress */
    void *(*runtime_lookup)(const char *name,
                            bool has_per_thread_stream); /* the CPU device's runtime has this */
    const char *prefix;                                  /* of the exported names, before the vendor's name */
    bool may_have_versioned_names; /* nvJitLink's first releases export only __name_12_0 */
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

/* Finding a function in a library */

static void *ask_driver(const loaded_library *library, const function_query *query) {
    enum { FIRST_WITH_PER_THREAD_STREAMS = 7000 };
    cuuint64_t flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    int version = query->version;
    if (library->has_per_thread_stream) {
        flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
        version = version < FIRST_WITH_PER_THREAD_STREAMS ? FIRST_WITH_PER_THREAD_STREAMS : version;
    }
    void *address = NULL;
    CUdriverProcAddressQueryResult found;
    return library->lookup(query->entry, &address, version, flags, &found) == CUDA_SUCCESS ? address : NULL;
}

static void *find_export(const loaded_library *library, const char *prefix, const char *name,
                         const char *suffix) {
    char exported[128];
    snprintf(exported, sizeof exported, "%s%s%s", prefix, name, suffix);
    return dlsym(library->handle, exported);
}

/* Which functions have a variant for the per-thread default stream depends on the runtime's release, so both
 * of NVIDIA's suffixes for those are tried. */
static void *find_among_exports(const loaded_library *library, const char *name) {
    static const char *const per_thread_suffixes[] = {"_ptsz", "_ptds"};
    void *address = NULL;
    for (size_t i = 0; library->has_per_thread_stream && !address && i < COUNT_OF(per_thread_suffixes); i++)
        address = find_export(library, library->prefix, name, per_thread_suffixes[i]);
    if (!address)
        address = find_export(library, library->prefix, name, "");
    if (!address && library->may_have_versioned_names)
        address = find_export(library, "__", name, "_12_0");
    return address;
}

/* Null if the library lacks it. */
static any_function find_in(const loaded_library *library, const function_query *query) {
    if (library->lookup)
        return (any_function)ask_driver(library, query);
    if (library->runtime_lookup)
        return (any_function)library->runtime_lookup(query->name, library->has_per_thread_stream);
    if (!library->is_vendor_cufile)
        return (any_function)find_among_exports(library, query->name);
    void *address;
    return vendor_cufile_find(query->name, &address) == CUPRIC_OK ? (any_function)address : NULL;
}

static any_function find_symbol_in(const loaded_library *library, symbol_id symbol) {
    const function_query query = function_query_for(symbol);
    return find_in(library, &query);
}

/* Opening the driver */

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
    if (!find_symbol_in(library, SYMBOL_cuInit))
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
    cupric_status status = open_nvidia_driver(library);
    if (status != CUPRIC_OK && status != CUPRIC_LIBRARY_NOT_FOUND)
        return status;
    /* cuInit fails when there is no GPU. */
    if (status == CUPRIC_OK && ((PFN_cuInit)find_symbol_in(library, SYMBOL_cuInit))(0) == CUDA_SUCCESS)
        return CUPRIC_OK;
    return open_cpu_device(library);
}

/* Opening the toolkit's libraries, all from one release of CUDA */

/* Gives 0 if there is no driver. This neither initialises the driver nor makes it the process's choice, so
 * CUPRIC_DEVICE can still be changed, and the process can still fork. */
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
        (PFN_cuDriverGetVersion)find_symbol_in(driver ? driver : &unpublished, SYMBOL_cuDriverGetVersion);
    int version;
    if (get_version && get_version(&version) == CUDA_SUCCESS)
        *release = version / 1000;
    return CUPRIC_OK;
}

/* A driver for CUDA 12 cannot load what CUDA 13's compilers make. A later driver takes either release. */
static cupric_status match_driver(installation *match) {
    int release;
    TRY(ask_driver_release(&release));
    *match = (installation){.release = release == OLDER_RELEASE ? OLDER_RELEASE : 0};
    return CUPRIC_OK;
}

/* If the driver takes either release, the one that NVRTC comes from is chosen. */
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

static cupric_status open_from_toolkit(const char *name, cupric_status (*choose)(installation *match),
                                       loaded_library *library) {
    const catalogue_item *item;
    installation match = {0};
    TRY(catalogue_find(ITEM_LIBRARY, name, &item));
    if (!search_variable(item->variable))
        TRY(choose(&match));
    return search_library(name, &match, &library->handle);
}

static cupric_status open_nvidia_runtime(loaded_library *library) {
    TRY(open_from_toolkit("cudart", match_driver_and_nvrtc, library));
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

/* Opening cuFile */

static cupric_status open_vendor_cufile(loaded_library *library) {
    void *address;
    TRY(vendor_cufile_find("cuFileDriverOpen", &address));
    if (!address)
        return FAIL(CUPRIC_LIBRARY_NOT_FOUND, "the libcufile that was found has no cuFileDriverOpen");
    /* dlopen has no name for the program itself, which may be linked to the static library. */
    if (!(library->handle = library_containing(address)))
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
    /* Our own engine is in libcupric. It is not opened as libcufile, since NVIDIA's may be loaded under that
     * name. */
    library->prefix = "cupric__";
    return search_beside_cupric("libcupric.so.0", &library->handle);
}

/* The process's libraries */

static cupric_status open_library(cupric_library which, loaded_library *library) {
    library->prefix = "";
    switch (which) {
    case CUPRIC_LIBRARY_DRIVER:
        return open_driver(library);
    case CUPRIC_LIBRARY_RUNTIME:
        return open_runtime(library);
    case CUPRIC_LIBRARY_NVRTC:
        return open_from_toolkit("nvrtc", match_driver, library);
    case CUPRIC_LIBRARY_NVJITLINK:
        library->may_have_versioned_names = true;
        return open_from_toolkit("nvJitLink", match_driver_and_nvrtc, library);
    case CUPRIC_LIBRARY_NVFATBIN:
        return open_from_toolkit("nvfatbin", match_driver_and_nvrtc, library);
    case CUPRIC_LIBRARY_NVVM:
        return open_from_toolkit("nvvm", match_driver_and_nvrtc, library);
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

cupric_status library_find(const function_query *query, any_function *function) {
    const loaded_library *library;
    TRY(load(query->library, &library));
    if ((*function = find_in(library, query)))
        return CUPRIC_OK;
    if (library->lookup && !library->is_cpu_device)
        return FAIL(CUPRIC_SYMBOL_NOT_FOUND, "%s is not in %s; it needs a driver for CUDA %d.%d or later",
                    query->name, library->path, query->version / 1000, query->version % 1000 / 10);
    return FAIL(CUPRIC_SYMBOL_NOT_FOUND, "%s is not in %s", query->name, library->path);
}

cupric_status library_function(symbol_id symbol, any_function *function) {
    static _Atomic any_function found[SYMBOL_COUNT];
    if ((*function = found[symbol]))
        return CUPRIC_OK;
    const function_query query = function_query_for(symbol);
    TRY(library_find(&query, function));
    found[symbol] = *function;
    return CUPRIC_OK;
}

bool library_is_loaded(cupric_library which) {
    return loaded[which] != NULL;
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

cupric_status cupric_library_path(cupric_library which, const char **path) {
    REQUIRE(path);
    if ((size_t)which >= COUNT_OF(loaded))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: there is no library %d", __func__, (int)which);
    const loaded_library *library;
    TRY(load(which, &library));
    *path = library->path;
    return CUPRIC_OK;
}
