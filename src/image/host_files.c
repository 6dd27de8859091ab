/* Finding the fatbins in object files and static libraries. */
#include "base/error.h"
#include "image/elf_file.h"
#include "image/image.h"

#include <ar.h>

static cupric_status visit_object(byte_range file, image_visitor *visit, void *argument, bool *stopped) {
    size_t size;
    if (!starts_with(file.bytes, file.size, ELFMAG))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the input is not an ELF object file");
    TRY(elf_measure(file.bytes, min_size(file.size, IMAGE_MAX_SIZE), &size));
    /* Only relocatable device code takes part in a link. `ld -r` lays several fatbins end to end. */
    byte_range section = elf_section(file.bytes, elf_find(file.bytes, "__nv_relfatbin"));
    for (size_t at = 0; at < section.size && !*stopped;) {
        image fatbin;
        TRY(image_open(section.bytes + at, section.size - at, &fatbin));
        *stopped = !visit(argument, &fatbin);
        for (at += fatbin.size; at < section.size && !section.bytes[at];)
            at++;
    }
    return CUPRIC_OK;
}

cupric_status image_visit_object(const void *bytes, size_t size, image_visitor *visit, void *argument) {
    bool stopped = false;
    return visit_object((byte_range){bytes, size}, visit, argument, &stopped);
}

static cupric_status read_member(byte_range archive, size_t *at, byte_range *member) {
    struct ar_hdr header;
    if (archive.size - *at < sizeof header)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "malformed library: the header at byte %zu is cut short", *at);
    memcpy(&header, archive.bytes + *at, sizeof header);
    *at += sizeof header;
    *member = (byte_range){archive.bytes + *at, 0};
    for (size_t i = 0; i < sizeof header.ar_size && header.ar_size[i] >= '0' && header.ar_size[i] <= '9'; i++)
        member->size = 10 * member->size + (header.ar_size[i] - '0');
    if (memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0 || member->size > archive.size - *at)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "malformed library: the member at byte %zu does not fit", *at);
    *at += round_up(member->size, 2);
    return CUPRIC_OK;
}

cupric_status image_visit_archive(const void *bytes, size_t size, image_visitor *visit, void *argument) {
    if (!starts_with(bytes, size, ARMAG))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the input is not a static library");
    bool stopped = false;
    for (size_t at = SARMAG; at < size && !stopped;) {
        byte_range member;
        TRY(read_member((byte_range){bytes, size}, &at, &member));
        if (starts_with(member.bytes, member.size, ELFMAG))
            TRY(visit_object(member, visit, argument, &stopped));
    }
    return CUPRIC_OK;
}
