/* Recovers the source lines of the PTX inside a cubin. There, each .loc directive has become a blank line, so
 * the instructions between two blank lines share an origin. The cubin's line tables map machine code both to
 * a line of PTX and to a line of source, and joining them gives that origin. */
#ifndef CUPRIC_CPU_CODE_SOURCE_LINES_H
#define CUPRIC_CPU_CODE_SOURCE_LINES_H

#include "cpu/result.h"
#include "image/view.h"
#include "ptx/ptx.h"

/* Unless the unit has origins already, adds an empty one after each blank line of its text. */
CUresult source_lines_mark(const char *text, ptx_unit *unit);

/* Fills in the origins that the line tables know. `program` has each of the cubin's units, in order. */
CUresult source_lines_fill(const image *cubin, ptx_program *program);

#endif
