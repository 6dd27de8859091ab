#include "image/elf_file.h"

#include "base/error.h"
#include "base/util.h"

#define MALFORMED(...) FAIL(CUPRIC_INVALID_ARGUMENT, "malformed ELF file: " __VA_ARGS__)

Elf64_Ehdr elf_header(const unsigned char *file) {
    Elf64_Ehdr header;
    memcpy(&header, file, sizeof header);
    return header;
}

static Elf64_Shdr section_header(const unsigned char *file, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, file + elf_header(file).e_shoff + index * sizeof section, sizeof section);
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

/* Extends `*size` to the end of a part of the file, even if that lies beyond the available bytes. */
static cupric_status cover(const char *part, uint64_t offset, uint64_t length, size_t available,
                           size_t *size) {
    *size = max_size(*size, end_of(offset, length));
    return *size > available ? MALFORMED("%s lies beyond byte %zu", part, available) : CUPRIC_OK;
}

static cupric_status check_header(const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return MALFORMED("not a 64-bit little-endian ELF file");
    if (header->e_shentsize != sizeof(Elf64_Shdr) ||
        (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)))
        return MALFORMED("its table entries have the wrong size");
    if (header->e_shstrndx >= header->e_shnum)
        return MALFORMED("it has no table of section names");
    return CUPRIC_OK;
}

cupric_status elf_measure(const unsigned char *file, size_t available, size_t *size) {
    *size = 0;
    TRY(cover("the header", 0, sizeof(Elf64_Ehdr), available, size));
    Elf64_Ehdr header = elf_header(file);
    TRY(check_header(&header));
    TRY(cover("the section table", header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), available, size));
    TRY(cover("the segment table", header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), available, size));
    Elf64_Shdr names = section_header(file, header.e_shstrndx);
    if (names.sh_type != SHT_STRTAB)
        return MALFORMED("it has no table of section names");
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_header(file, i);
        if (section.sh_name >= names.sh_size)
            return MALFORMED("section %zu has no name", i);
        if (occupies_file(&section))
            TRY(cover("a section", section.sh_offset, section.sh_size, available, size));
        if (section.sh_type == SHT_STRTAB && section.sh_size && file[section.sh_offset + section.sh_size - 1])
            return MALFORMED("the last string of section %zu has no end", i);
    }
    return CUPRIC_OK;
}

byte_range elf_section(const unsigned char *file, size_t index) {
    Elf64_Shdr section = index < elf_header(file).e_shnum ? section_header(file, index) : (Elf64_Shdr){0};
    return occupies_file(&section) ? (byte_range){file + section.sh_offset, section.sh_size}
                                   : (byte_range){file, 0};
}

static const char *string_at(const unsigned char *file, size_t table, size_t offset) {
    byte_range strings = elf_section(file, table);
    bool valid = offset < strings.size && section_header(file, table).sh_type == SHT_STRTAB;
    return valid ? (const char *)strings.bytes + offset : "";
}

const char *elf_section_name(const unsigned char *file, size_t index) {
    Elf64_Ehdr header = elf_header(file);
    return index < header.e_shnum ? string_at(file, header.e_shstrndx, section_header(file, index).sh_name)
                                  : "";
}

size_t elf_find(const unsigned char *file, const char *name) {
    for (size_t i = 1; i < elf_header(file).e_shnum; i++)
        if (strcmp(elf_section_name(file, i), name) == 0)
            return i;
    return 0;
}

bool elf_symbol(const unsigned char *file, size_t table, size_t index, Elf64_Sym *symbol, const char **name) {
    byte_range symbols = elf_section(file, table);
    if (index >= symbols.size / sizeof *symbol)
        return false;
    memcpy(symbol, symbols.bytes + index * sizeof *symbol, sizeof *symbol);
    *name = string_at(file, section_header(file, table).sh_link, symbol->st_name);
    return true;
}
