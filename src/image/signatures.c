#include "image/signatures.h"

#include "base/error.h"
#include "image/cubin.h"
#include "image/elf_file.h"
#include "image/fatbin.h"
#include "image/ptx_entries.h"

#include <stdlib.h>

/* A line follows for each kernel: its name, a space and its signature. */
static const char heading[] = "\ncupric parameter types 1\n";

typedef struct signature {
    size_t order;
    const char *letters;
    char name[];
} signature;

typedef struct {
    signature_table *table;
    unsigned architecture;
    cupric_status status;
} collector;

static cupric_status add(void *argument, byte_range name, byte_range letters) {
    signature_table *table = argument;
    if (table->count == table->capacity) {
        size_t capacity = max_size(16, 2 * table->capacity);
        signature **items = realloc(table->items, capacity * sizeof(signature *));
        if (!items)
            return FAIL_NO_MEMORY();
        table->items = items;
        table->capacity = capacity;
    }
    signature *made = calloc(1, sizeof *made + name.size + letters.size + 2);
    if (!made)
        return FAIL_NO_MEMORY();
    memcpy(made->name, name.bytes, name.size);
    made->letters = memcpy(made->name + name.size + 1, letters.bytes, letters.size);
    made->order = table->count;
    table->items[table->count++] = made;
    return CUPRIC_OK;
}

static cupric_status add_lines(signature_table *table, const unsigned char *line, const unsigned char *end) {
    for (const unsigned char *stop; (stop = memchr(line, '\n', end - line)); line = stop + 1) {
        const unsigned char *space = memchr(line, ' ', stop - line);
        if (space)
            TRY(add(table, (byte_range){line, space - line}, (byte_range){space + 1, stop - space - 1}));
    }
    return CUPRIC_OK;
}

static cupric_status add_cubin(signature_table *table, const image *cubin, size_t available) {
    const unsigned char *appended =
        memmem(cubin->bytes + cubin->size, available - cubin->size, heading, strlen(heading));
    if (appended)
        return add_lines(table, appended + strlen(heading), cubin->bytes + available);
    /* Sections that overlap could make the work quadratic. */
    size_t left = cubin->size;
    for (size_t index = 0; (index = cubin_next_unit(cubin, index)) != 0;) {
        byte_range unit = elf_section(cubin->bytes, index);
        if (unit.size > left)
            break;
        left -= unit.size;
        TRY(ptx_visit_entries(unit, add, table));
    }
    return CUPRIC_OK;
}

static cupric_status add_entry(void *table, byte_range contents) {
    image opened;
    if (image_open(contents.bytes, contents.size, &opened) != CUPRIC_OK || opened.kind == IMAGE_FATBIN)
        return CUPRIC_OK;
    return opened.kind == IMAGE_CUBIN
               ? add_cubin(table, &opened, contents.size)
               : ptx_visit_entries((byte_range){opened.bytes, opened.size}, add, table);
}

cupric_status signatures_add_image(signature_table *table, const void *bytes, size_t size,
                                   unsigned architecture) {
    if (!starts_with(bytes, size, FATBIN_MAGIC))
        return add_entry(table, (byte_range){bytes, size});
    image fatbin;
    if (image_open(bytes, size, &fatbin) != CUPRIC_OK)
        return CUPRIC_OK;
    return fatbin_visit_entries(&fatbin, architecture, add_entry, table);
}

static bool add_member(void *argument, const image *fatbin) {
    collector *to = argument;
    to->status = signatures_add_image(to->table, fatbin->bytes, fatbin->size, to->architecture);
    return to->status == CUPRIC_OK;
}

cupric_status signatures_add_host_file(signature_table *table, const void *bytes, size_t size,
                                       unsigned architecture) {
    collector to = {table, architecture, CUPRIC_OK};
    (starts_with(bytes, size, ELFMAG) ? image_visit_object : image_visit_archive)(bytes, size, add_member,
                                                                                  &to);
    return to.status;
}

static int compare(const void *left, const void *right) {
    const signature *a = *(signature *const *)left, *b = *(signature *const *)right;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (a->order > b->order) - (a->order < b->order);
}

void signatures_sort(signature_table *table) {
    if (table->count)
        qsort(table->items, table->count, sizeof(signature *), compare);
}

const char *signatures_find(const signature_table *table, const char *kernel) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(table->items[middle]->name, kernel) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_found = low < table->count && strcmp(table->items[low]->name, kernel) == 0;
    return is_found ? table->items[low]->letters : NULL;
}

void signatures_clear(signature_table *table) {
    for (size_t i = 0; i < table->count; i++)
        free(table->items[i]);
    free(table->items);
    *table = (signature_table){0};
}

static bool is_cubin(const void *bytes, size_t size) {
    image opened;
    return image_open(bytes, size, &opened) == CUPRIC_OK && opened.kind == IMAGE_CUBIN;
}

static bool is_mangled(const char *name) {
    return strncmp(name, "_Z", 2) == 0 || strncmp(name, "__nv_static_", strlen("__nv_static_")) == 0;
}

bool signatures_lack_unmangled(const signature_table *table, const void *cubin, size_t size) {
    size_t symbols = is_cubin(cubin, size) ? elf_find(cubin, ".symtab") : 0;
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; symbols && elf_symbol(cubin, symbols, i, &symbol, &name); i++)
        if (symbol.st_other & CUBIN_IS_KERNEL && !is_mangled(name) && !signatures_find(table, name))
            return true;
    return false;
}

/* Gives the size of the lines. With null `lines`, it only measures. */
static size_t write_lines(const signature_table *table, const unsigned char *cubin, char *lines) {
    size_t symbols = elf_find(cubin, ".symtab"), size = 0;
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; elf_symbol(cubin, symbols, i, &symbol, &name); i++) {
        const char *letters = symbol.st_other & CUBIN_IS_KERNEL ? signatures_find(table, name) : NULL;
        if (!letters || !*letters)
            continue;
        if (lines)
            *stpcpy(stpcpy(stpcpy(lines + size, name), " "), letters) = '\n';
        size += strlen(name) + strlen(letters) + 2;
    }
    return size;
}

cupric_status signatures_append(const signature_table *table, char **cubin, size_t *size) {
    size_t added = is_cubin(*cubin, *size) ? write_lines(table, (const unsigned char *)*cubin, NULL) : 0;
    size_t start = *size + strlen(heading);
    if (!added)
        return CUPRIC_OK;
    char *longer = realloc(*cubin, start + added + 1);
    if (!longer)
        return FAIL_NO_MEMORY();
    memcpy(longer + *size, heading, sizeof heading);
    write_lines(table, (const unsigned char *)longer, longer + start);
    longer[start + added] = '\0';
    *cubin = longer;
    *size = start + added;
    return CUPRIC_OK;
}
