/* Fatbins, with their compressions and what they hold. */
#include "load.h"

unsigned fuzz_accepted;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    image opened;
    if (image_open(bytes, size, &opened) == CUPRIC_OK && opened.kind == IMAGE_FATBIN)
        load_and_clear(bytes, size);
    return 0;
}
