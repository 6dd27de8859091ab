/* The image reader, on a small cubin and on every way of cutting or changing one byte of it. */
// LINK: cupric_base cupric_image
// MARKERS: slow_under_tsan
#include "../support/check.h"
#include "image/image.h"

#include <elf.h>

#define NAMES "\0.shstrtab\0.nv_debug_ptx_txt\0.nv_debug_ptx_txt.42"

typedef struct {
    Elf64_Ehdr header;
    char names[sizeof NAMES], first[8], second[4];
    Elf64_Shdr sections[5];
    Elf64_Phdr segment;
} cubin;

#define SECTION(name, type, field)                                                 \
    {                                                                              \
        .sh_name = (name), .sh_type = (type), .sh_offset = offsetof(cubin, field), \
        .sh_size = sizeof((cubin *)0)->field                                       \
    }

static const cubin sample = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
               .e_machine = EM_CUDA,
               .e_shoff = offsetof(cubin, sections),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = 5,
               .e_shstrndx = 1,
               .e_phoff = offsetof(cubin, segment),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 1},
    .names = NAMES,
    .first = "one\0two",
    .second = "end",
    .sections = {{0},
                 SECTION(1, SHT_STRTAB, names),
                 SECTION(11, SHT_PROGBITS, first),
                 {.sh_type = SHT_NOBITS, .sh_size = 1 << 20},
                 SECTION(29, SHT_PROGBITS, second)},
};

/* Reads a misaligned copy in a block of exactly its size, for the sanitizers' sake. `text` gets each unit
 * followed by a bar. */
static cupric_status read_all(const void *bytes, size_t size, char text[4096]) {
    char *block = malloc(size + 1), *unit;
    CHECK(block);
    image opened;
    cupric_status status = image_open(memcpy(block + 1, bytes, size), size, &opened);
    *text = '\0';
    for (size_t cursor = 0; status == CUPRIC_OK; free(unit)) {
        CHECK(opened.size <= size);
        CHECK_OK(image_next_ptx(&opened, &cursor, &unit));
        if (!unit)
            break;
        text = stpcpy(stpcpy(text, unit), "|");
    }
    free(block);
    return status;
}

static void test_cubin(void) {
    char text[4096];
    image opened;
    CHECK_OK(image_open(&sample, IMAGE_MAX_SIZE, &opened));
    CHECK(opened.kind == IMAGE_CUBIN && opened.size == sizeof sample);
    CHECK_OK(read_all(&sample, sizeof sample, text));
    CHECK(strcmp(text, "one\ntwo\n|end\n|") == 0);

    cubin changed = sample;
    changed.header.e_machine = EM_X86_64;
    CHECK_FAILS(read_all(&changed, sizeof changed, text), CUPRIC_INVALID_ARGUMENT, "not for a GPU");
    changed = sample;
    changed.sections[2].sh_size = UINT64_MAX;
    CHECK_FAILS(read_all(&changed, sizeof changed, text), CUPRIC_INVALID_ARGUMENT, "a section lies beyond");
}

static void test_damage(void) {
    char text[4096];
    size_t refused = 0;
    for (size_t at = 0; at < sizeof sample; at++) {
        CHECK_EQUAL(read_all(&sample, at, text), CUPRIC_INVALID_ARGUMENT);
        for (int value = 0; value < 256; value++) {
            cubin changed = sample;
            ((unsigned char *)&changed)[at] = value;
            refused += read_all(&changed, sizeof changed, text) != CUPRIC_OK;
        }
    }
    CHECK(refused > 10000);
}

static void test_other_images(void) {
    char text[4096];
    image opened;
    CHECK_OK(image_open("\n// PTX", IMAGE_MAX_SIZE, &opened));
    CHECK(opened.kind == IMAGE_PTX && opened.size == 7);
    CHECK_OK(read_all(".version 8.0", 8, text));
    CHECK(strcmp(text, ".version|") == 0);
    CHECK_FAILS(read_all("\x50\xed\x55\xba", 4, text), CUPRIC_INVALID_ARGUMENT, "fatbin");
    CHECK_FAILS(read_all("hello", 5, text), CUPRIC_INVALID_ARGUMENT, "not PTX, a cubin or a fatbin");
    CHECK_FAILS(image_open(NULL, 5, &opened), CUPRIC_INVALID_ARGUMENT, "null");
}

int main(void) {
    test_cubin();
    test_damage();
    test_other_images();
    return 0;
}
