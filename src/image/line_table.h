/* A cubin's line tables. They are DWARF 2 to 5, with one extension for inlined calls. */
#ifndef CUPRIC_IMAGE_LINE_TABLE_H
#define CUPRIC_IMAGE_LINE_TABLE_H

#include "image/view.h"

enum { LINE_TABLE_MAX_ROWS = 1 << 22, LINE_TABLE_MAX_FILES = 4096 };

typedef struct {
    const char *file; /* in the cubin; empty if the table names none */
    uint32_t line;
} line_place;

/* For the machine code from `address` on. */
typedef struct {
    uint64_t address;            /* the function's symbol in the upper half, and an offset in the lower */
    line_place written, inlined; /* the same, unless it was written in a function that was inlined */
} line_row;

/* Sorted by address, with one row for each. Free `rows`. */
typedef struct {
    line_row *rows;
    size_t count;
} line_table;

/* Lines only improve messages, so this cannot fail: it stops at damage, at a limit or when out of memory. */
line_table line_table_read(const image *cubin, const char *section);

/* The row that covers an address, or null. */
const line_row *line_table_find(const line_table *table, uint64_t address);

#endif
