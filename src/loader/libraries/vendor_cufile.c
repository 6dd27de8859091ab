#include "loader/libraries/vendor_cufile.h"

#include "loader/libraries/mapped.h"
#include "loader/search/places.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

cupric_status cupric__cufile_choice(bool on_cpu_device, cufile_choice *choice) {
    const char *text = search_variable("CUPRIC_CUFILE");
    *choice = CHOICE_BUILTIN;
    if (!text || strcmp(text, "auto") == 0) {
        if (!on_cpu_device && access("/proc/driver/nvidia-fs", F_OK) == 0)
            *choice = CHOICE_VENDOR_IF_FOUND;
    } else if (strcmp(text, "vendor") == 0) {
        *choice = CHOICE_VENDOR;
    } else if (strcmp(text, "builtin") != 0) {
        return FAIL(CUPRIC_INVALID_ARGUMENT, "CUPRIC_CUFILE is \"%s\"; it must be auto, builtin or vendor",
                    text);
    }
    return CUPRIC_OK;
}

void *library_containing(const void *address) {
    Dl_info about;
    void *handle = dladdr(address, &about) ? dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    dlerror();
    return handle;
}

/* Our libcufile.so.0 depends on libcupric, so dlsym finds libcupric's symbols through its handle. */
static bool is_our_libcufile(void *handle) {
    return handle && dlsym(handle, "cupric__cuFileDriverOpen");
}

static bool is_ours(const void *address) {
    return address && is_our_libcufile(library_containing(address));
}

/* Our libcufile.so.0 hides the symbols of whatever was loaded after it, so each library is asked in turn. */
static void *find_hidden(const char *name) {
    char path[PATH_MAX];
    for (size_t i = 0; mapped_path(i, path); i++) {
        void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *address = handle ? dlsym(handle, name) : NULL;
        if (address && !is_ours(address))
            return address;
        if (handle)
            dlclose(handle);
    }
    return NULL;
}

cupric_status vendor_cufile_find(const char *name, void **address) {
    *address = dlsym(RTLD_DEFAULT, name);
    bool is_hidden = is_ours(*address);
    if (is_hidden)
        *address = find_hidden(name);
    void *handle = NULL;
    cupric_status status = CUPRIC_OK;
    /* NVIDIA's library calls its own exports. RTLD_DEEPBIND keeps those calls from reaching ours. */
    if (!*address)
        status = search_other_library("cufile", is_our_libcufile, is_hidden ? RTLD_DEEPBIND : 0, &handle);
    if (handle)
        *address = dlsym(handle, name);
    dlerror(); /* or the program's next call of it would report our misses */
    return status;
}
