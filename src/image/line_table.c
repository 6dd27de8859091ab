#include "image/line_table.h"

#include "base/map.h"
#include "image/elf_file.h"

#include <stdio.h>
#include <stdlib.h>

/* Each reader below takes from the front of a range, and gives zeros once that is empty. */
static byte_range take(byte_range *in, uint64_t size) {
    byte_range taken = {in->bytes, min_size(size, in->size)};
    *in = (byte_range){in->bytes + taken.size, in->size - taken.size};
    return taken;
}

static uint64_t take_fixed(byte_range *in, size_t size) {
    byte_range taken = take(in, size);
    return little_endian(taken.bytes, taken.size);
}

/* LEB128: seven bits to a byte, and the eighth says that more follow. */
static uint64_t take_number(byte_range *in, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7)
        value |= ((byte = take_fixed(in, 1)) & 0x7f) << shift;
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static const char *take_text(byte_range *in) {
    size_t length = strnlen((const char *)in->bytes, in->size);
    byte_range taken = take(in, length + 1);
    return taken.size > length ? (const char *)taken.bytes : "";
}

typedef struct {
    byte_range section, strings, line_strings;
    word_map relocations; /* maps an offset to its symbol, with the addend in the upper half */
    line_table table;
    size_t capacity;

    /* From the header of the current unit. */
    unsigned address_step, line_range, first_special;
    int line_base;
    byte_range operand_counts;
    size_t first_file; /* the number of `files[0]` */
    size_t file_count;
    const char *files[LINE_TABLE_MAX_FILES];

    /* The state of the current sequence. */
    struct sequence {
        size_t first_row;
        uint32_t symbol, offset, line;
        uint64_t file, caller; /* `caller` is one of the sequence's rows, counted from 1 */
    } now;
} reader;

static void read_relocations(reader *self, const unsigned char *file, const char *section, bool has_addends) {
    char name[64];
    snprintf(name, sizeof name, has_addends ? ".rela%s" : ".rel%s", section);
    byte_range entries = elf_section(file, elf_find(file, name));
    while (entries.size && self->relocations.count < LINE_TABLE_MAX_ROWS) {
        byte_range entry = take(&entries, has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel));
        uint64_t offset = take_fixed(&entry, 8), symbol = ELF64_R_SYM(take_fixed(&entry, 8));
        if (offset && symbol &&
            map_put(&self->relocations, offset, take_fixed(&entry, 8) << 32 | symbol) != CUPRIC_OK)
            return;
    }
}

static void start_sequence(reader *self) {
    self->now = (struct sequence){.first_row = self->table.count, .line = 1, .file = 1};
}

static bool add_row(reader *self) {
    line_table *table = &self->table;
    if (table->count == self->capacity) {
        self->capacity = max_size(2 * self->capacity, 256);
        line_row *grown = self->capacity <= LINE_TABLE_MAX_ROWS
                              ? realloc(table->rows, self->capacity * sizeof *grown)
                              : NULL;
        if (!grown)
            return false;
        table->rows = grown;
    }
    struct sequence now = self->now;
    size_t file = now.file - self->first_file;
    line_place place = {file < self->file_count ? self->files[file] : "", now.line};
    bool inlined = now.caller - 1 < table->count - now.first_row;
    table->rows[table->count] =
        (line_row){(uint64_t)now.symbol << 32 | now.offset, place,
                   inlined ? table->rows[now.first_row + now.caller - 1].inlined : place};
    table->count++;
    return true;
}

static void run_extended(reader *self, byte_range operation) {
    enum { END_SEQUENCE = 1, SET_ADDRESS = 2, SET_CALLER = 0x90 };
    unsigned code = take_fixed(&operation, 1);
    if (code == END_SEQUENCE) {
        start_sequence(self);
    } else if (code == SET_ADDRESS) {
        self->now.symbol = (uint32_t)map_get(&self->relocations, operation.bytes - self->section.bytes);
        self->now.offset = take_fixed(&operation, 8);
    } else if (code == SET_CALLER) {
        self->now.caller = take_number(&operation, false);
    }
}

static bool run_operation(reader *self, byte_range *in) {
    enum { EXTENDED, COPY, ADVANCE, ADVANCE_LINE, SET_FILE, LONGEST_STEP = 8, ADVANCE_FIXED };
    struct sequence *now = &self->now;
    unsigned code = take_fixed(in, 1);
    if (code >= self->first_special) {
        now->offset += (code - self->first_special) / self->line_range * self->address_step;
        now->line += self->line_base + (code - self->first_special) % self->line_range;
        return add_row(self);
    }
    if (code == EXTENDED)
        run_extended(self, take(in, take_number(in, false)));
    else if (code == ADVANCE)
        now->offset += take_number(in, false) * self->address_step;
    else if (code == ADVANCE_LINE)
        now->line += take_number(in, true);
    else if (code == SET_FILE)
        now->file = take_number(in, false);
    else if (code == LONGEST_STEP)
        now->offset += (UINT8_MAX - self->first_special) / self->line_range * self->address_step;
    else if (code == ADVANCE_FIXED)
        now->offset += take_fixed(in, 2);
    else
        for (unsigned left = self->operand_counts.bytes[code - 1]; left && in->size; left--)
            take_number(in, false);
    return code != COPY || add_row(self);
}

/* Folders' names are skipped, since messages give only a file's own name. */
static void read_files_before_5(reader *self, byte_range *header) {
    while (*take_text(header)) {
    }
    for (const char *name; self->file_count < LINE_TABLE_MAX_FILES && *(name = take_text(header));) {
        self->files[self->file_count++] = name;
        for (unsigned i = 0; i < 3; i++) /* its folder, time and size */
            take_number(header, false);
    }
}

static const char *take_text_elsewhere(const reader *self, byte_range *in, byte_range strings) {
    uint64_t addend = map_get(&self->relocations, in->bytes - self->section.bytes) >> 32;
    take(&strings, take_fixed(in, 4) + addend);
    return strings.size && !strings.bytes[strings.size - 1] ? (const char *)strings.bytes : "";
}

/* Gives the field if it is text, else "", or null for a form that is not known. */
static const char *take_field(const reader *self, byte_range *in, uint64_t form) {
    enum { DATA2 = 5, DATA4, DATA8, STRING, BLOCK, DATA1 = 11, STRP = 14, UDATA, DATA16 = 30, LINE_STRP };
    static const uint8_t sizes[] = {[DATA1] = 1, [DATA2] = 2, [DATA4] = 4, [DATA8] = 8, [DATA16] = 16};
    if (form == STRING)
        return take_text(in);
    if (form == STRP || form == LINE_STRP)
        return take_text_elsewhere(self, in, form == STRP ? self->strings : self->line_strings);
    if (form == UDATA)
        take_number(in, false);
    else if (form == BLOCK)
        take(in, take_number(in, false));
    else if (form < COUNT_OF(sizes) && sizes[form])
        take(in, sizes[form]);
    else
        return NULL;
    return "";
}

/* A list of folders or files starts with the meaning and the form of each field. */
static bool read_list_from_5(reader *self, byte_range *header) {
    enum { PATH = 1 };
    unsigned fields = take_fixed(header, 1);
    byte_range formats = *header;
    for (unsigned i = 0; i < 2 * fields; i++)
        take_number(header, false);
    self->file_count = 0;
    for (uint64_t left = take_number(header, false); left && fields && header->size; left--) {
        const char *name = "";
        byte_range format = formats;
        for (unsigned i = 0; i < fields; i++) {
            uint64_t meaning = take_number(&format, false);
            const char *text = take_field(self, header, take_number(&format, false));
            if (!text)
                return false;
            name = meaning == PATH ? text : name;
        }
        if (self->file_count < LINE_TABLE_MAX_FILES)
            self->files[self->file_count++] = name;
    }
    return true;
}

static bool read_header(reader *self, byte_range *unit) {
    unsigned version = take_fixed(unit, 2);
    if (version < 2 || version > 5)
        return false;
    take(unit, version == 5 ? 2 : 0); /* the sizes of an address and a segment */
    byte_range header = take(unit, take_fixed(unit, 4));
    self->address_step = take_fixed(&header, 1);
    take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and whether rows are statements */
    self->line_base = (int)(take_fixed(&header, 1) ^ 0x80) - 0x80;
    self->line_range = take_fixed(&header, 1);
    self->first_special = take_fixed(&header, 1);
    self->operand_counts = take(&header, self->first_special - 1);
    if (!self->line_range || self->operand_counts.size + 1 != self->first_special)
        return false;
    self->first_file = version == 5 ? 0 : 1;
    self->file_count = 0;
    if (version < 5) {
        read_files_before_5(self, &header);
        return true;
    }
    bool has_folders = read_list_from_5(self, &header);
    return has_folders && read_list_from_5(self, &header);
}

static void read_units(reader *self) {
    for (byte_range rest = self->section; rest.size;) {
        byte_range unit = take(&rest, take_fixed(&rest, 4));
        if (!read_header(self, &unit))
            return;
        for (start_sequence(self); unit.size;)
            if (!run_operation(self, &unit))
                return;
    }
}

static int by_address(const void *a, const void *b) {
    uint64_t first = ((const line_row *)a)->address, second = ((const line_row *)b)->address;
    return (first > second) - (first < second);
}

/* Of several rows for one address, the last is about the instruction itself. */
static void sort_rows(line_table *table) {
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (i + 1 == table->count || table->rows[i].address != table->rows[i + 1].address)
            table->rows[kept++] = table->rows[i];
    if ((table->count = kept) != 0)
        qsort(table->rows, kept, sizeof *table->rows, by_address);
}

line_table line_table_read(const image *cubin, const char *section) {
    reader *self = calloc(1, sizeof *self);
    if (!self)
        return (line_table){0};
    self->section = elf_section(cubin->bytes, elf_find(cubin->bytes, section));
    self->strings = elf_section(cubin->bytes, elf_find(cubin->bytes, ".debug_str"));
    self->line_strings = elf_section(cubin->bytes, elf_find(cubin->bytes, ".debug_line_str"));
    read_relocations(self, cubin->bytes, section, false);
    read_relocations(self, cubin->bytes, section, true);
    read_units(self);
    line_table table = self->table;
    map_clear(&self->relocations);
    free(self);
    sort_rows(&table);
    return table;
}

const line_row *line_table_find(const line_table *table, uint64_t address) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && table->rows[low - 1].address >> 32 == address >> 32 ? &table->rows[low - 1] : NULL;
}
