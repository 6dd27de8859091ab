#include "image/image.h"

#include "base/error.h"
#include "image/cubin.h"
#include "image/elf_file.h"
#include "image/fatbin.h"

#include <stdlib.h>

/* PTX opens with a comment or a directive. Whether the rest is PTX is for a parser to say. */
static cupric_status measure_ptx(const unsigned char *bytes, size_t available, size_t *size) {
    for (*size = 0; *size < available && bytes[*size] && strchr(" \t\r\n", bytes[*size]);)
        ++*size;
    if (*size == available || (bytes[*size] != '/' && bytes[*size] != '.'))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the image is not PTX, a cubin or a fatbin");
    *size = strnlen((const char *)bytes, available);
    if (*size == IMAGE_MAX_SIZE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the PTX is longer than the limit of %zu bytes", IMAGE_MAX_SIZE);
    return CUPRIC_OK;
}

static cupric_status measure_cubin(const unsigned char *bytes, size_t available, size_t *size) {
    TRY(elf_measure(bytes, available, size));
    unsigned machine = elf_header(bytes).e_machine;
    if (machine != EM_CUDA)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the ELF file is for machine %u, not for a GPU", machine);
    return CUPRIC_OK;
}

cupric_status image_open(const void *bytes, size_t available, image *opened) {
    REQUIRE(bytes);
    available = min_size(available, IMAGE_MAX_SIZE);
    *opened = (image){IMAGE_CUBIN, bytes, 0};
    if (starts_with(bytes, available, ELFMAG))
        return measure_cubin(bytes, available, &opened->size);
    opened->kind = IMAGE_FATBIN;
    if (starts_with(bytes, available, FATBIN_MAGIC))
        return fatbin_measure(bytes, available, &opened->size);
    opened->kind = IMAGE_PTX;
    return measure_ptx(bytes, available, &opened->size);
}

static cupric_status choose_cubin(const image *cubin, unsigned architecture, image_choice *chosen) {
    unsigned built_for = cubin_architecture(cubin);
    if (!cubin_suits(built_for, architecture))
        return FAIL(CUPRIC_UNSUPPORTED,
                    "the cubin is for sm_%u: rebuild it with -arch=sm_%u -lineinfo, or compile to PTX",
                    built_for, architecture);
    if (!cubin_next_unit(cubin, 0))
        return FAIL(CUPRIC_UNSUPPORTED,
                    "the cubin carries no PTX: rebuild it with -lineinfo, or compile to PTX");
    chosen->source = chosen->cubin = *cubin;
    return CUPRIC_OK;
}

/* Leaves `opened` alone if the fatbin has no suitable entry of that kind. */
static cupric_status open_entry(const image *fatbin, image_kind kind, unsigned architecture, void **expanded,
                                image *opened) {
    byte_range contents;
    TRY(fatbin_read_best(fatbin, kind, architecture, expanded, &contents));
    if (!contents.bytes)
        return CUPRIC_OK;
    TRY(image_open(contents.bytes, contents.size, opened));
    if (opened->kind != kind)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "malformed fatbin: an entry does not hold what its header says");
    return CUPRIC_OK;
}

static cupric_status choose_in_fatbin(const image *fatbin, unsigned architecture, image_choice *chosen) {
    TRY(open_entry(fatbin, IMAGE_CUBIN, architecture, &chosen->expanded[0], &chosen->cubin));
    if (chosen->cubin.bytes && cubin_next_unit(&chosen->cubin, 0)) {
        chosen->source = chosen->cubin;
        return CUPRIC_OK;
    }
    TRY(open_entry(fatbin, IMAGE_PTX, architecture, &chosen->expanded[1], &chosen->source));
    if (chosen->source.bytes)
        return CUPRIC_OK;
    return FAIL(
        CUPRIC_UNSUPPORTED,
        "the fatbin has no PTX for sm_%u: rebuild it with -gencode arch=compute_%u,code=compute_%u, or "
        "with -arch=sm_%u -lineinfo",
        architecture, architecture, architecture, architecture);
}

cupric_status image_choose(const image *opened, unsigned architecture, image_choice *chosen) {
    *chosen = (image_choice){0};
    if (opened->kind == IMAGE_FATBIN)
        return choose_in_fatbin(opened, architecture, chosen);
    if (opened->kind == IMAGE_CUBIN)
        return choose_cubin(opened, architecture, chosen);
    chosen->source = *opened;
    return CUPRIC_OK;
}

void image_choice_clear(image_choice *chosen) {
    for (size_t i = 0; i < COUNT_OF(chosen->expanded); i++)
        free(chosen->expanded[i]);
    *chosen = (image_choice){0};
}

/* A cubin ends each line of its PTX with a zero byte. */
static cupric_status copy_lines(const unsigned char *bytes, size_t size, char **text) {
    char *copy = malloc(size + 1);
    if (!copy)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < size; i++)
        copy[i] = bytes[i] ? (char)bytes[i] : '\n';
    copy[size] = '\0';
    *text = copy;
    return CUPRIC_OK;
}

cupric_status image_next_ptx(const image *source, size_t *cursor, char **text) {
    *text = NULL;
    if (source->kind == IMAGE_PTX)
        return (*cursor)++ ? CUPRIC_OK : copy_lines(source->bytes, source->size, text);
    size_t section = cubin_next_unit(source, *cursor);
    if (!section)
        return CUPRIC_OK;
    *cursor = section;
    byte_range unit = elf_section(source->bytes, section);
    return copy_lines(unit.bytes, unit.size, text);
}
