/* What sysfs tells of the PCI bus. */
#include "file/cufile/session.h"
#include "file/posix/size_limit.h"
#include "loader/calls.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICES "/sys/bus/pci/devices"

static FILE *open_attribute(const char *address, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "/%s/%s", address, name);
    return fopen(path, "re");
}

/* BAR size */

/* Of a GPU's six BARs, the largest is the one that maps its memory. Each line of `resource` is a BAR's start,
 * end and flags. */
static size_t largest_window(const char *address) {
    enum { BAR_COUNT = 6 };
    FILE *file = open_attribute(address, "resource");
    char line[128], *rest;
    size_t largest = 0;
    for (int bar = 0; file && bar < BAR_COUNT && fgets(line, sizeof line, file); bar++) {
        size_t start = strtoull(line, &rest, 16), end = strtoull(rest, NULL, 16);
        largest = max_size(largest, end > start ? end - start + 1 : 0);
    }
    if (file)
        fclose(file);
    return largest;
}

/* Where sysfs does not show the bus, as in some sandboxes, this gives the size of the device's memory
 * instead. */
static cupric_status bar_size(CUdevice device, size_t *size) {
    char address[32] = "";
    call_cuDeviceGetPCIBusId(address, sizeof address - 1, device);
    for (char *letter = address; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *size = *address ? largest_window(address) : 0;
    return *size ? CUPRIC_OK : call_cuDeviceTotalMem(size, device);
}

CUfileError_t cupric__cuFileGetBARSizeInKB(int gpuIndex, size_t *barSize) {
    TRY_CUFILE(LOCKED(session_require_open()));
    if (!barSize)
        return REFUSE_NULL(barSize);
    CUdevice device;
    size_t size;
    if (call_cuInit(0) != CUPRIC_OK || call_cuDeviceGet(&device, gpuIndex) != CUPRIC_OK)
        return REFUSE(CU_FILE_INVALID_VALUE, "there is no GPU %d: %s", gpuIndex, cupric_error_message());
    TRY_CUFILE(result_of(bar_size(device, &size)));
    *barSize = size / KIB;
    return SUCCESS;
}

/* Topology. The kernel's names and values hold nothing that JSON would have to escape. */

static void read_attribute(const char *address, const char *name, char *value, int size) {
    FILE *file = open_attribute(address, name);
    if (!file || !fgets(value, size, file))
        *value = '\0';
    value[strcspn(value, "\n")] = '\0';
    if (file)
        fclose(file);
}

static void write_device(FILE *out, const char *address) {
    static const char *const attributes[] = {
        "class", "vendor", "device", "numa_node", "current_link_speed", "current_link_width"};
    char link[PATH_MAX], path[PATH_MAX], value[64];
    snprintf(link, sizeof link, DEVICES "/%s", address);
    fprintf(out, "    {\"address\": \"%s\", \"path\": \"%s\"", address, realpath(link, path) ? path : link);
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        read_attribute(address, attributes[i], value, sizeof value);
        if (*value)
            fprintf(out, ", \"%s\": \"%s\"", attributes[i], value);
    }
    fputc('}', out);
}

static int is_device(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void write_topology(FILE *out) {
    struct dirent **entries = NULL;
    int count = scandir(DEVICES, &entries, is_device, alphasort);
    fputs("{\n  \"devices\": [", out);
    for (int i = 0; i < count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_device(out, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    fputs("\n  ]\n}\n", out);
}

CUfileError_t cupric__cuFileExportPCIeTopology(const char *filename) {
    if (!filename)
        return REFUSE_NULL(filename);
    FILE *out = fopen(filename, "we");
    if (!out) {
        error_record_system(errno, "cannot create %s", filename);
        return PASS_ON(CU_FILE_INVALID_VALUE);
    }
    bool was_muted = size_limit_mute();
    write_topology(out);
    bool has_failed = ferror(out);
    has_failed |= fclose(out) != 0;
    size_limit_unmute(was_muted, has_failed);
    if (!has_failed)
        return SUCCESS;
    error_record_system(errno, "cannot write %s", filename);
    return PASS_ON(CU_FILE_IO_ERROR);
}
