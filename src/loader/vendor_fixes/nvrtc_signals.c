#include "loader/vendor_fixes/nvrtc_signals.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic(const struct link_map *) nvrtc;

static sighandler_t signal_for_nvrtc(int number, sighandler_t handler) {
    return number == SIGINT || number == SIGTERM || number == SIGXFSZ ? SIG_IGN : signal(number, handler);
}

/* 0 if there is none. */
static uintptr_t dynamic_entry(const struct link_map *library, long tag) {
    const ElfW(Dyn) *entry = library->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The dynamic linker relocates these addresses, unless their segment is read-only. */
static const void *dynamic_table(const struct link_map *library, long tag) {
    uintptr_t address = dynamic_entry(library, tag);
    return (const void *)(address < library->l_addr ? library->l_addr + address : address);
}

/* Whether the dynamic linker made the page read-only after relocating it. It rounds both ends down. */
static bool is_protected(const struct link_map *library, uintptr_t page, uintptr_t page_size) {
    const ElfW(Ehdr) *header = (const void *)library->l_addr;
    const ElfW(Phdr) *segments = (const void *)(library->l_addr + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = library->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_RELRO)
            return page + page_size > start && page + page_size <= start + segments[i].p_memsz;
    }
    return false;
}

static void redirect(const struct link_map *library, uintptr_t slot) {
    uintptr_t page_size = (uintptr_t)getpagesize(), page = slot - slot % page_size;
    bool was_protected = is_protected(library, page, page_size);
    if (was_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    *(sighandler_t(**)(int, sighandler_t))slot = signal_for_nvrtc;
    if (was_protected)
        mprotect((void *)page, page_size, PROT_READ);
}

static void redirect_import(void) {
    const struct link_map *library = nvrtc;
    const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    const ElfW(Rela) *imports = dynamic_table(library, DT_JMPREL);
    size_t count = dynamic_entry(library, DT_PLTRELSZ) / sizeof *imports;
    for (size_t i = 0; i < count; i++)
        if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, "signal") == 0)
            redirect(library, library->l_addr + imports[i].r_offset);
}

void nvrtc_signals_disarm(const void *function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Dl_info found;
    struct link_map *library;
    /* An empty name means that NVRTC is linked into the program itself, whose own calls of signal() must keep
     * working. */
    if (!dladdr1(function, &found, (void **)&library, RTLD_DL_LINKMAP) || !*library->l_name ||
        (uintptr_t)found.dli_fbase != library->l_addr)
        return;
    nvrtc = library;
    pthread_once(&once, redirect_import);
}
