/* Stands in for libFuzzer: gives the target each file that is named, and says how many it accepted. */
#include "target.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        image_source file;
        if (image_from_file(paths[i], &file) != CUDA_SUCCESS) {
            fprintf(stderr, "%s\n", cupric_error_message());
            return 1;
        }
        LLVMFuzzerTestOneInput(file.bytes, file.size);
        free(file.owned);
    }
    printf("\n%u\n", fuzz_accepted);
    return 0;
}
