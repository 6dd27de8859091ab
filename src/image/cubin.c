#include "image/cubin.h"

#include "base/error.h"
#include "image/elf_file.h"

#include <stdlib.h>

/* Linking appends a number to the name, to tell the units apart. */
#define PTX_SECTION ".nv_debug_ptx_txt"

/* From this version of the ABI on, the architecture is the second byte of the flags instead of the first. */
enum { CUDA_OS_ABI = 0x41, CUDA_ABI_VERSION = 8 };

unsigned cubin_architecture(const image *cubin) {
    Elf64_Ehdr header = elf_header(cubin->bytes);
    return header.e_flags >> (header.e_ident[EI_ABIVERSION] >= CUDA_ABI_VERSION ? 8 : 0) & 0xff;
}

bool cubin_is_relocatable(const image *cubin) {
    return elf_header(cubin->bytes).e_type == ET_REL;
}

size_t cubin_next_unit(const image *cubin, size_t after) {
    for (size_t i = after + 1; i < elf_header(cubin->bytes).e_shnum; i++)
        if (strncmp(elf_section_name(cubin->bytes, i), PTX_SECTION, strlen(PTX_SECTION)) == 0)
            return i;
    return 0;
}

size_t cubin_unit_number(const image *cubin, const char *section) {
    enum { LONGEST_NAME = 64 };
    for (size_t number = 0, index = 0; (index = cubin_next_unit(cubin, index)) != 0; number++)
        if (!*section || strncmp(elf_section_name(cubin->bytes, index), section, LONGEST_NAME) == 0)
            return number;
    return SIZE_MAX;
}

/* Enough for the most kernels that a cubin can have. */
enum { MAX_INFO_BYTES = 4 << 20 };

/* A record of .nv.info starts with four bytes: a format, an attribute and a 16-bit value. In one format, that
 * value is the size of a payload that follows. The payloads read here hold a symbol's index and an amount. */
void cubin_visit_resources(const image *cubin, cubin_resource_visitor *visit, void *argument) {
    enum { HEAD_BYTES = 4, FORMAT_SIZED = 4, ATTRIBUTE_STACK = 0x12, ATTRIBUTE_REGISTERS = 0x2f };
    byte_range info = elf_section(cubin->bytes, elf_find(cubin->bytes, ".nv.info"));
    size_t symbols = elf_find(cubin->bytes, ".symtab");
    for (size_t at = 0; at + HEAD_BYTES + 8 <= min_size(info.size, MAX_INFO_BYTES);) {
        const unsigned char *record = info.bytes + at;
        size_t size = record[0] == FORMAT_SIZED ? little_endian(record + 2, 2) : 0;
        at += HEAD_BYTES + size;
        Elf64_Sym symbol;
        const char *name;
        if (size == 8 && (record[1] == ATTRIBUTE_STACK || record[1] == ATTRIBUTE_REGISTERS) &&
            elf_symbol(cubin->bytes, symbols, little_endian(record + HEAD_BYTES, 4), &symbol, &name) &&
            symbol.st_other & CUBIN_IS_KERNEL)
            visit(argument, name, record[1] == ATTRIBUTE_STACK ? CUBIN_STACK_BYTES : CUBIN_REGISTERS,
                  little_endian(record + HEAD_BYTES + 4, 4));
    }
}

static Elf64_Ehdr header_for(unsigned architecture, size_t sections) {
    return (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                                    CUDA_OS_ABI, CUDA_ABI_VERSION},
                        .e_type = ET_EXEC,
                        .e_machine = EM_CUDA,
                        .e_version = EV_CURRENT,
                        .e_flags = architecture << 8,
                        .e_ehsize = sizeof(Elf64_Ehdr),
                        .e_shoff = sizeof(Elf64_Ehdr),
                        .e_shentsize = sizeof(Elf64_Shdr),
                        .e_shnum = sections,
                        .e_shstrndx = 1};
}

cupric_status cubin_write(char *const *units, size_t count, unsigned architecture, void **bytes,
                          size_t *size) {
    static const char names[] = "\0.shstrtab\0" PTX_SECTION;
    enum { FIRST_UNIT = 2 };
    if (count >= SHN_LORESERVE - FIRST_UNIT)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "a cubin cannot hold %zu units", count);
    size_t sections = FIRST_UNIT + count, at = sizeof(Elf64_Ehdr) + sections * sizeof(Elf64_Shdr);
    *size = at + sizeof names;
    for (size_t i = 0; i < count; i++)
        *size += strlen(units[i]);
    Elf64_Ehdr *file = *bytes = calloc(*size, 1);
    if (!file)
        return FAIL_NO_MEMORY();
    *file = header_for(architecture, sections);
    for (size_t i = 1; i < sections; i++) {
        bool unit = i >= FIRST_UNIT;
        Elf64_Shdr *section = (Elf64_Shdr *)(file + 1) + i;
        *section = (Elf64_Shdr){.sh_name = unit ? sizeof names - sizeof PTX_SECTION : 1,
                                .sh_type = unit ? SHT_PROGBITS : SHT_STRTAB,
                                .sh_offset = at,
                                .sh_size = unit ? strlen(units[i - FIRST_UNIT]) : sizeof names};
        memcpy((char *)file + at, unit ? units[i - FIRST_UNIT] : names, section->sh_size);
        at += section->sh_size;
    }
    return CUPRIC_OK;
}
