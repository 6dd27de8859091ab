/* DeviceProperties, with a getter for each attribute that the driver has. */
#include "python/core/core.h"

#include <pthread.h>

#define MOST_PROPERTIES 256

static char names[MOST_PROPERTIES][80];
static PyGetSetDef getters[MOST_PROPERTIES + 1];

static bool is_boolean(const char *name) {
    static const char *const parts[] = {"_supported",   "can_",      "concurrent_", "_enabled",
                                        "cooperative_", "pageable_", "unified_"};
    static const char *const others[] = {"cluster_launch",      "direct_managed_mem_access_from_host",
                                         "gpu_overlap",         "integrated",
                                         "kernel_exec_timeout", "managed_memory",
                                         "multi_gpu_board",     "tcc_driver"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return strcmp(name, "mempool_supported_handle_types") != 0;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0)
            return true;
    return false;
}

static PyObject *get_property(PyObject *self, void *name) {
    int value = 0;
    cupric_status status;
    DETACHED(status = cupric_device_property(as_core(self)->pointer, name, &value));
    /* What the driver has not heard of, it does not support. */
    if (status != CUPRIC_OK && status != CUPRIC_UNSUPPORTED)
        return raise_status(as_core(self)->state, status);
    return is_boolean(name) ? PyBool_FromLong(value) : PyLong_FromLong(value);
}

static void fill_table(void) {
    const char *name;
    for (size_t i = 0; i < MOST_PROPERTIES && (name = cupric_device_property_name(i)); i++) {
        for (size_t at = 0; name[at] && at + 1 < sizeof *names; at++)
            names[i][at] = Py_TOLOWER(name[at]);
        getters[i] = (PyGetSetDef){.name = names[i], .get = get_property, .closure = names[i]};
    }
}

void properties_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
}

const core_class device_properties_class = {
    "cupric.core._device.DeviceProperties",
    "Device.properties gives the driver's attributes of a device.",
    .slots = (PyType_Slot[]){{Py_tp_getset, getters}, {0}},
};
