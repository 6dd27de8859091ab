/* The top level of a PTX unit: its header, its definitions, and its line information. */
#include "ptx/front/parser.h"

#include "ptx/bits.h"

#include <stdlib.h>

cupric_status refuse_directive(parser *p, const char *wanted) {
    token found = p->in.next;
    if (found.kind != TOKEN_DIRECTIVE)
        return LEXER_UNEXPECTED(&p->in, wanted);
    return PTX_UNSUPPORTED(found.line, "the directive `%.*s` here", QUOTE(found));
}

cupric_status skip_definition(parser *p) {
    for (size_t depth = 0;;) {
        if (p->in.next.kind == TOKEN_END)
            return LEXER_UNEXPECTED(&p->in, depth ? "}" : ";");
        token taken = lexer_take(&p->in);
        depth += token_is(taken, "{");
        if (depth ? token_is(taken, "}") && --depth == 0 : token_is(taken, ";"))
            return CUPRIC_OK;
    }
}

static void skip_line(parser *p, uint32_t line) {
    while (p->in.next.kind != TOKEN_END && p->in.next.line == line)
        lexer_take(&p->in);
}

/* `key` identifies the file, the line and the column, and is never 0. */
static cupric_status read_place(parser *p, ptx_place *place, uintptr_t *key) {
    uint64_t file, line, column;
    TRY(lexer_count(&p->in, "a file's number", INT32_MAX, &file));
    TRY(lexer_count(&p->in, "a line's number", UINT32_MAX, &line));
    TRY(lexer_count(&p->in, "a column's number", UINT32_MAX, &column));
    *place = (ptx_place){file, line};
    *key = (file << 48 ^ column << 32 ^ line) << 1 | 1;
    return CUPRIC_OK;
}

static cupric_status read_location(parser *p, uint32_t line) {
    ptx_origin origin = {.ptx_line = line};
    uintptr_t key, caller;
    TRY(read_place(p, &origin.written, &key));
    origin.inlined = origin.written;
    while (p->in.next.kind != TOKEN_END && p->in.next.line == line) {
        if (!token_is(lexer_take(&p->in), "inlined_at"))
            continue;
        TRY(read_place(p, &origin.inlined, &caller));
        uintptr_t outermost = map_get(&p->outermost_places, caller);
        if (outermost)
            origin.inlined = (ptx_place){outermost >> 32, (uint32_t)outermost};
    }
    if (map_put(&p->outermost_places, key, (uintptr_t)origin.inlined.file << 32 | origin.inlined.line) !=
        CUPRIC_OK)
        return FAIL_NO_MEMORY();
    return APPEND(current_unit(p)->origins, origin);
}

static cupric_status read_file(parser *p, uint32_t line) {
    uint64_t number;
    TRY(lexer_count(&p->in, "a file's number", INT32_MAX, &number));
    token name = p->in.next;
    if (name.kind != TOKEN_STRING)
        return LEXER_UNEXPECTED(&p->in, "a file's name");
    skip_line(p, line);
    return APPEND(current_unit(p)->files, ((ptx_file){number, strndup(name.text + 1, name.length - 2)}));
}

/* With this pragma the compiler marks a load that it has widened. The others are hints for an assembler. */
static cupric_status read_pragma(parser *p) {
    static const char start[] = "\"used_bytes_mask ";
    token text = p->in.next;
    if (text.kind == TOKEN_STRING && strncmp(text.text, start, strlen(start)) == 0)
        p->used_bytes = bit_length(strtoul(text.text + strlen(start), NULL, 0));
    return skip_definition(p);
}

cupric_status read_annotation(parser *p, bool *found) {
    uint32_t line = p->in.next.line;
    *found = true;
    if (lexer_accept(&p->in, ".loc"))
        return read_location(p, line);
    if (lexer_accept(&p->in, ".file"))
        return read_file(p, line);
    if (lexer_accept(&p->in, ".pragma"))
        return read_pragma(p);
    *found = lexer_accept(&p->in, ".section");
    return *found ? skip_definition(p) : CUPRIC_OK;
}

static linkage read_linkage(parser *p) {
    if (lexer_accept(&p->in, ".extern"))
        return LINKAGE_EXTERN;
    if (lexer_accept(&p->in, ".weak") || lexer_accept(&p->in, ".common"))
        return LINKAGE_WEAK;
    return lexer_accept(&p->in, ".visible") ? LINKAGE_VISIBLE : LINKAGE_PRIVATE;
}

static cupric_status read_definition(parser *p) {
    bool found;
    TRY(read_annotation(p, &found));
    if (found)
        return CUPRIC_OK;
    linkage scope = read_linkage(p);
    if (lexer_accept(&p->in, ".entry"))
        return read_function(p, true, scope);
    if (lexer_accept(&p->in, ".func"))
        return read_function(p, false, scope);
    if (lexer_accept(&p->in, ".global"))
        return declare_variables(p, SPACE_GLOBAL, scope);
    if (lexer_accept(&p->in, ".const"))
        return declare_variables(p, SPACE_CONST, scope);
    if (lexer_accept(&p->in, ".shared"))
        return declare_variables(p, SPACE_SHARED, scope);
    return refuse_directive(p, "a kernel or a variable");
}

static cupric_status read_target(parser *p) {
    token target;
    TRY(lexer_expect(&p->in, ".target"));
    TRY(lexer_name(&p->in, &target));
    unsigned long architecture = strncmp(target.text, "sm_", 3) == 0 ? strtoul(target.text + 3, NULL, 10) : 0;
    if (!architecture || architecture > PTX_ARCHITECTURE)
        return PTX_INVALID(target.line, "target `%.*s` does not run on the CPU device, which is sm_%d",
                           QUOTE(target), PTX_ARCHITECTURE);
    current_unit(p)->architecture = architecture;
    while (lexer_accept(&p->in, ",")) {
        TRY(lexer_name(&p->in, &target));
        if (!token_is(target, "debug") && !token_is(target, "texmode_independent"))
            return PTX_UNSUPPORTED(target.line, "the target option `%.*s`", QUOTE(target));
    }
    return CUPRIC_OK;
}

/* Any .version is accepted, since each unknown instruction or directive is refused by name. */
static cupric_status read_unit(parser *p) {
    literal version;
    TRY(APPEND(p->program->units, (ptx_unit){0}));
    TRY(lexer_expect(&p->in, ".version"));
    TRY(lexer_literal(&p->in, &version));
    TRY(read_target(p));
    TRY(lexer_expect(&p->in, ".address_size"));
    TRY(lexer_expect(&p->in, "64"));
    while (p->in.next.kind != TOKEN_END)
        TRY(read_definition(p));
    return CUPRIC_OK;
}

cupric_status ptx_parse(const char *text, ptx_program *program) {
    program->text_bytes += strnlen(text, MAX_TEXT_BYTES + 1);
    if (program->text_bytes > MAX_TEXT_BYTES)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "the PTX is longer than %d bytes", MAX_TEXT_BYTES);
    parser p = {.program = program};
    lexer_start(&p.in, text);
    cupric_status result = read_unit(&p);
    free(p.symbols.items);
    free(p.branches.items);
    map_clear(&p.symbols_by_hash);
    map_clear(&p.register_values);
    map_clear(&p.literal_values);
    map_clear(&p.constant_values);
    map_clear(&p.outermost_places);
    return result;
}
