/* Cubins, object files and static libraries. */
#include "load.h"

unsigned fuzz_accepted;

static bool load_member(void *unused, const image *member) {
    (void)unused;
    load_and_clear(member->bytes, member->size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    image opened;
    if (image_open(bytes, size, &opened) == CUPRIC_OK && opened.kind == IMAGE_CUBIN)
        load_and_clear(bytes, size);
    image_visit_object(bytes, size, load_member, NULL);
    image_visit_archive(bytes, size, load_member, NULL);
    return 0;
}
