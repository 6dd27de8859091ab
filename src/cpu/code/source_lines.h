/* Where a cubin's PTX comes from. A cubin has a blank line in place of each .loc, so the instructions between
 * two blanks share an origin. Its tables give the line of PTX and of source for its machine code. */
#ifndef CUPRIC_CPU_CODE_SOURCE_LINES_H
#define CUPRIC_CPU_CODE_SOURCE_LINES_H

#include "cpu/result.h"
#include "image/image.h"
#include "ptx/ptx.h"

/* Gives a unit that has no origins an unknown one after each blank line of its text. */
CUresult source_lines_mark(const char *text, ptx_unit *unit);

/* Fills in those that the tables know. `program` has each of the cubin's units, in order. */
CUresult source_lines_fill(const image *cubin, ptx_program *program);

#endif
