#include "cpu/code/source_lines.h"

#include "image/cubin.h"
#include "image/elf_file.h"
#include "image/line_table.h"

#include <stdlib.h>
#include <string.h>

/* It bounds the time that a hostile cubin can cost. */
enum { MAX_SECTIONS_SEARCHED = 1 << 23 };

CUresult source_lines_mark(const char *text, ptx_unit *unit) {
    uint32_t line = 1;
    if (unit->origins.count)
        return CUDA_SUCCESS;
    for (const char *at = text; (at = strchr(at, '\n')) != NULL; at++, line++)
        if (at > text && at[-1] == '\n' && at[1] != '\n')
            CU_TRY_ALLOCATE(APPEND(unit->origins, (ptx_origin){.ptx_line = line}));
    return CUDA_SUCCESS;
}

/* A file's number is the offset of its name in the cubin. */
static CUresult name_place(const image *cubin, line_place given, word_map *named, ptx_unit *unit,
                           ptx_place *place) {
    *place = (ptx_place){*given.file ? (const unsigned char *)given.file - cubin->bytes : 0, given.line};
    if (!place->file || map_get(named, place->file) == (uintptr_t)unit)
        return CUDA_SUCCESS;
    CU_TRY_ALLOCATE(APPEND(unit->files, ((ptx_file){place->file, strndup(given.file, 300)})));
    return map_put(named, place->file, (uintptr_t)unit) == CUPRIC_OK ? CUDA_SUCCESS : CU_NO_MEMORY();
}

static CUresult join_tables(const image *cubin, const line_table *of_ptx, const line_table *of_source,
                            word_map *named, ptx_program *program) {
    const char *section = NULL;
    size_t index = 0, searched = 0;
    for (const line_row *row = of_ptx->rows; row < of_ptx->rows + of_ptx->count; row++) {
        if (row->written.file != section) {
            if ((searched += elf_header(cubin->bytes).e_shnum) > MAX_SECTIONS_SEARCHED)
                break;
            index = cubin_unit_number(cubin, section = row->written.file);
        }
        const line_row *source = line_table_find(of_source, row->address);
        ptx_unit *unit = index < program->units.count ? &program->units.items[index] : NULL;
        ptx_origin *origin = source && unit ? ptx_origin_of(unit, row->written.line) : NULL;
        if (!origin || origin->written.line)
            continue;
        CU_TRY(name_place(cubin, source->written, named, unit, &origin->written));
        CU_TRY(name_place(cubin, source->inlined, named, unit, &origin->inlined));
    }
    return CUDA_SUCCESS;
}

CUresult source_lines_fill(const image *cubin, ptx_program *program) {
    line_table of_ptx = line_table_read(cubin, ".nv_debug_line_sass"),
               of_source = line_table_read(cubin, ".debug_line");
    word_map named = {0};
    CUresult result = of_ptx.count ? join_tables(cubin, &of_ptx, &of_source, &named, program) : CUDA_SUCCESS;
    map_clear(&named);
    free(of_ptx.rows);
    free(of_source.rows);
    return result;
}
