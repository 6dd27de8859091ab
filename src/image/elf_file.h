/* The parts of ELF that cubins and host objects share. Every function but elf_measure takes a file that
 * elf_measure has accepted. */
#ifndef CUPRIC_IMAGE_ELF_FILE_H
#define CUPRIC_IMAGE_ELF_FILE_H

#include "image/bytes.h"

#include <cupric/status.h>
#include <elf.h>

/* Checks that every table and section lies within `available` bytes, which is not SIZE_MAX, and sets `size`
 * to where the last one ends. After a failure, `size` is the end of the first that does not fit. */
cupric_status elf_measure(const unsigned char *file, size_t available, size_t *size);

Elf64_Ehdr elf_header(const unsigned char *file);

/* Both are empty for an index that is out of range. */
byte_range elf_section(const unsigned char *file, size_t index);
const char *elf_section_name(const unsigned char *file, size_t index);

/* The index of the first section with that name, or 0. */
size_t elf_find(const unsigned char *file, const char *name);

/* False if the table of symbols at index `table` has no such entry. */
bool elf_symbol(const unsigned char *file, size_t table, size_t index, Elf64_Sym *symbol, const char **name);

#endif
