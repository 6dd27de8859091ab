/* The types of kernels' parameters, from images and from mangled names. */
#include "image/mangled_name.h"
#include "target.h"

#include <stdlib.h>
#include <string.h>

unsigned fuzz_accepted;

static bool reads_as_name(const char *name) {
    mangled_parameter parameters[8];
    bool is_read = false;
    for (size_t count = 1; count <= COUNT_OF(parameters); count++)
        is_read |= mangled_name_read(name, parameters, count) == CUPRIC_OK &&
                   parameters->letter != PARAMETER_UNKNOWN;
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *copy = calloc(size + 1, 1);
    if (!copy)
        return 0;
    memcpy(copy, bytes, size);
    signature_table table = {0};
    signatures_add_image(&table, bytes, size, 90);
    signatures_add_host_file(&table, bytes, size, 90);
    signatures_sort(&table);
    fuzz_accepted += reads_as_name(copy) || signatures_find(&table, "k");
    signatures_lack_unmangled(&table, bytes, size);
    signatures_append(&table, &copy, &size);
    signatures_clear(&table);
    free(copy);
    return 0;
}
