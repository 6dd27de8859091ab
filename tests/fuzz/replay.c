/* Stands in for libFuzzer: gives the target each file that is named, and says how many it accepted. */
#include "target.h"

#include <stdio.h>
#include <stdlib.h>

static void replay(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *bytes = size < 0 ? NULL : malloc(size ? (size_t)size : 1);
    if (!bytes || fseek(file, 0, SEEK_SET) != 0 || fread(bytes, 1, (size_t)size, file) != (size_t)size) {
        perror(path);
        exit(1);
    }
    fclose(file);
    LLVMFuzzerTestOneInput(bytes, (size_t)size);
    free(bytes);
}

int main(int count, char **paths) {
    for (int i = 1; i < count; i++)
        replay(paths[i]);
    printf("\n%u\n", fuzz_accepted);
    return 0;
}
