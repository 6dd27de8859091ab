#include "imports.h"

#include "../../support/check.h"
#include "base/util.h"

#include <sys/mman.h>
#include <unistd.h>

bool is_our_library(const struct dl_phdr_info *library) {
    return strncmp(basename(library->dlpi_name), "libcupric", strlen("libcupric")) == 0;
}

static const substitute *substitute_for(const char *name) {
    const substitute *const lists[] = {memory_substitutes, thread_substitutes, file_substitutes,
                                       vendor_substitutes};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const substitute *row = lists[i]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

static uintptr_t dynamic_entry(const ElfW(Dyn) * entry, long tag) {
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr;
}

static void rewrite(uintptr_t base, const ElfW(Dyn) * dynamic, long table_tag, long size_tag) {
    const ElfW(Sym) *symbols = (void *)dynamic_entry(dynamic, DT_SYMTAB);
    const char *names = (void *)dynamic_entry(dynamic, DT_STRTAB);
    const ElfW(Rela) *relocations = (void *)dynamic_entry(dynamic, table_tag);
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < dynamic_entry(dynamic, size_tag) / sizeof *relocations; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        const substitute *row = *name ? substitute_for(name) : NULL;
        uintptr_t slot = base + relocations[i].r_offset;
        if (row) {
            CHECK_EQUAL(mprotect((void *)(slot - slot % page), page, PROT_READ | PROT_WRITE), 0);
            *(void (**)(void))slot = row->function;
        }
    }
}

static int rewrite_if_ours(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; is_our_library(library) && i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *dynamic = (void *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
        rewrite(library->dlpi_addr, dynamic, DT_RELA, DT_RELASZ);
        rewrite(library->dlpi_addr, dynamic, DT_JMPREL, DT_PLTRELSZ);
    }
    return 0;
}

void imports_substitute(void) {
    dl_iterate_phdr(rewrite_if_ours, NULL);
}
