#include "image/image.h"

#include "base/error.h"

#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MALFORMED(...) FAIL(CUPRIC_INVALID_ARGUMENT, "malformed cubin: " __VA_ARGS__)

/* Linking appends a number to the name, to tell the units apart. */
static const char ptx_section[] = ".nv_debug_ptx_txt";

/* Stops at the first difference, so that a short string is never read past its terminator. */
static bool starts_with(const unsigned char *bytes, size_t available, const char *prefix) {
    for (size_t i = 0; prefix[i]; i++)
        if (i == available || bytes[i] != (unsigned char)prefix[i])
            return false;
    return true;
}

static Elf64_Ehdr file_header(const unsigned char *bytes) {
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    return header;
}

static Elf64_Shdr section_header(const unsigned char *bytes, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, bytes + file_header(bytes).e_shoff + index * sizeof section, sizeof section);
    return section;
}

/* In relocatable cubins, these vendor types stand for memory that starts with no contents. */
static bool occupies_file(const Elf64_Shdr *section) {
    enum { CUDA_GLOBAL = SHT_LOPROC + 7, CUDA_LOCAL = SHT_LOPROC + 9, CUDA_SHARED = SHT_LOPROC + 10 };
    enum { CUDA_RESERVED_SHARED = SHT_LOPROC + 21 };
    uint32_t type = section->sh_type;
    return type != SHT_NULL && type != SHT_NOBITS && type != CUDA_GLOBAL && type != CUDA_LOCAL &&
           type != CUDA_SHARED && type != CUDA_RESERVED_SHARED;
}

/* Grows `*size` to cover a part of the file. */
static cupric_status cover(const char *part, uint64_t offset, uint64_t length, size_t available,
                           size_t *size) {
    if (offset > available || length > available - offset)
        return MALFORMED("%s lies beyond byte %zu", part, available);
    *size = max_size(*size, offset + length);
    return CUPRIC_OK;
}

static cupric_status check_header(const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return MALFORMED("not a 64-bit little-endian ELF file");
    if (header->e_machine != EM_CUDA)
        return MALFORMED("the ELF file is for machine %u, not for a GPU", header->e_machine);
    if (header->e_shentsize != sizeof(Elf64_Shdr) ||
        (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)))
        return MALFORMED("its table entries have the wrong size");
    if (header->e_shstrndx >= header->e_shnum)
        return MALFORMED("it has no table of section names");
    return CUPRIC_OK;
}

static cupric_status measure_cubin(const unsigned char *bytes, size_t available, size_t *size) {
    TRY(cover("the header", 0, sizeof(Elf64_Ehdr), available, size));
    Elf64_Ehdr header = file_header(bytes);
    TRY(check_header(&header));
    TRY(cover("the section table", header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), available, size));
    TRY(cover("the segment table", header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), available, size));
    Elf64_Shdr names = section_header(bytes, header.e_shstrndx);
    if (names.sh_type != SHT_STRTAB)
        return MALFORMED("it has no table of section names");
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_header(bytes, i);
        if (section.sh_name >= names.sh_size)
            return MALFORMED("section %zu has no name", i);
        if (occupies_file(&section))
            TRY(cover("a section", section.sh_offset, section.sh_size, available, size));
    }
    return CUPRIC_OK;
}

/* PTX opens with a comment or a directive. Whether the rest is PTX is for a parser to say. */
static bool looks_like_ptx(const unsigned char *bytes, size_t available) {
    size_t i = 0;
    while (i < available && bytes[i] && strchr(" \t\r\n", bytes[i]))
        i++;
    return i < available && (bytes[i] == '/' || bytes[i] == '.');
}

cupric_status image_open(const void *bytes, size_t available, image *opened) {
    REQUIRE(bytes);
    available = min_size(available, IMAGE_MAX_SIZE);
    *opened = (image){IMAGE_CUBIN, bytes, 0};
    if (starts_with(bytes, available, ELFMAG))
        return measure_cubin(bytes, available, &opened->size);
    /* The second number opens the wrapper that nvcc puts around a fatbin in a host object. */
    if (starts_with(bytes, available, "\x50\xed\x55\xba") ||
        starts_with(bytes, available, "\xb1\x43\x62\x46"))
        return FAIL(CUPRIC_UNSUPPORTED, "the image is a fatbin, which cannot be read: give PTX or a cubin");
    if (!looks_like_ptx(bytes, available))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the image is neither PTX nor a cubin");
    opened->kind = IMAGE_PTX;
    opened->size = strnlen(bytes, available);
    if (opened->size == IMAGE_MAX_SIZE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the PTX is longer than the limit of %zu bytes", IMAGE_MAX_SIZE);
    return CUPRIC_OK;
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

cupric_status image_next_ptx(const image *opened, size_t *cursor, char **text) {
    *text = NULL;
    if (opened->kind == IMAGE_PTX)
        return (*cursor)++ ? CUPRIC_OK : copy_lines(opened->bytes, opened->size, text);
    Elf64_Ehdr header = file_header(opened->bytes);
    Elf64_Shdr names = section_header(opened->bytes, header.e_shstrndx);
    while (*cursor < header.e_shnum) {
        Elf64_Shdr section = section_header(opened->bytes, (*cursor)++);
        const unsigned char *name = opened->bytes + names.sh_offset + section.sh_name;
        if (section.sh_type == SHT_PROGBITS &&
            starts_with(name, names.sh_size - section.sh_name, ptx_section))
            return copy_lines(opened->bytes + section.sh_offset, section.sh_size, text);
    }
    return CUPRIC_OK;
}
