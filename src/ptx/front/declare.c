/* Declarations of registers, parameters and variables. */
#include "ptx/bits.h"
#include "ptx/front/parser.h"
#include "ptx/program.h"

ptx_type type_named(token word) {
#define X(name, ...) "." #name,
    static const char *const names[] = {PTX_TYPES(X)};
#undef X
    for (ptx_type type = TYPE_pred; type < TYPE_COUNT; type++)
        if (token_is(word, names[type]))
            return type;
    return TYPE_none;
}

cupric_status literal_bits(literal value, ptx_type type, uint32_t line, uint64_t *bits) {
    bool integer = value.kind == LITERAL_INTEGER;
    if (type_kind(type) != KIND_BITS && type_kind(type) != KIND_SMALL &&
        integer == (type_kind(type) == KIND_FLOAT))
        return PTX_INVALID(line, "expected %s constant", integer ? "a floating-point" : "an integer");
    if (type == TYPE_pred)
        *bits = value.bits ? UINT32_MAX : 0;
    else if (value.kind == LITERAL_F64 && type_bytes(type) == 4)
        *bits = f32_bits((float)f64_from_bits(value.bits));
    else if (value.kind == LITERAL_F32 && type_bytes(type) == 8)
        *bits = f64_bits(f32_from_bits(value.bits));
    else
        *bits = value.bits;
    return CUPRIC_OK;
}

static cupric_status read_type(parser *p, ptx_type *type) {
    if (p->in.next.kind != TOKEN_DIRECTIVE)
        return LEXER_UNEXPECTED(&p->in, "a type");
    token word = lexer_take(&p->in);
    *type = type_named(word);
    return *type == TYPE_none ? PTX_UNSUPPORTED(word.line, "`%.*s` in a declaration", QUOTE(word))
                              : CUPRIC_OK;
}

cupric_status declare_registers(parser *p) {
    ptx_type type;
    TRY(read_type(p, &type));
    do {
        symbol added = {.kind = SYMBOL_REGISTER, .type = type};
        TRY(lexer_name(&p->in, &added.name));
        if (lexer_accept(&p->in, "<")) {
            added.kind = SYMBOL_REGISTER_RANGE;
            TRY(lexer_count(&p->in, "a number of registers", 100000000, &added.size));
            TRY(lexer_expect(&p->in, ">"));
        }
        TRY(symbol_add(p, added));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ";");
}

static cupric_status read_alignment(parser *p, uint64_t most, uint64_t *alignment) {
    *alignment = 1;
    if (!lexer_accept(&p->in, ".align"))
        return CUPRIC_OK;
    TRY(lexer_count(&p->in, "an alignment", most, alignment));
    if (!*alignment || *alignment & (*alignment - 1))
        return PTX_INVALID(p->in.next.line, "alignment %u is not a power of two", (unsigned)*alignment);
    return CUPRIC_OK;
}

static cupric_status read_element(parser *p, ptx_space space, symbol *variable) {
    uint64_t alignment;
    *variable = (symbol){.kind = SYMBOL_VARIABLE, .space = space};
    TRY(read_alignment(p, space_has_window(space) ? PTX_MAX_SHARED_BYTES : MAX_ALIGNMENT, &alignment));
    TRY(read_type(p, &variable->type));
    if (variable->type == TYPE_pred)
        return PTX_INVALID(p->in.next.line, "only a register can be a %s", ".pred");
    variable->alignment = max_size(alignment, type_bytes(variable->type));
    return CUPRIC_OK;
}

/* An array of no stated length gets size 0. */
static cupric_status read_name_and_size(parser *p, symbol *variable) {
    TRY(lexer_name(&p->in, &variable->name));
    variable->size = type_bytes(variable->type);
    while (lexer_accept(&p->in, "[")) {
        uint64_t length = 0;
        if (!token_is(p->in.next, "]"))
            TRY(lexer_count(&p->in, "an array's length", MAX_VARIABLE_BYTES / max_size(variable->size, 1),
                            &length));
        variable->size *= length;
        TRY(lexer_expect(&p->in, "]"));
    }
    return CUPRIC_OK;
}

static cupric_status require_size(const symbol *variable) {
    return variable->size ? CUPRIC_OK
                          : PTX_INVALID(variable->name.line, "`%.*s` has no size", QUOTE(variable->name));
}

/* Appends a variable to a state space of which `*used` bytes are taken. */
static cupric_status place(symbol *variable, const char *space, uint32_t limit, uint32_t *used) {
    TRY(require_size(variable));
    size_t offset = round_up(*used, variable->alignment);
    if (offset + variable->size > limit)
        return PTX_INVALID(variable->name.line, "`%.*s` takes the function past %u bytes of %s",
                           QUOTE(variable->name), limit, space);
    variable->offset = offset;
    *used = offset + variable->size;
    return CUPRIC_OK;
}

/* Arguments of calls lie in the frame too. A GPU keeps them in registers, so compilers access them as vectors
 * whatever alignment they declare. They therefore get the widest alignment that they might need. */
static cupric_status place_in_frame(parser *p, symbol *variable) {
    ptx_body *body = p->function.body;
    variable->is_argument = variable->space == SPACE_PARAM;
    variable->space = SPACE_LOCAL;
    if (variable->is_argument)
        variable->alignment = max_size(variable->alignment, variable->size > 8 ? WIDEST_ACCESS : 8);
    TRY(place(variable, "local memory", PTX_MAX_LOCAL_BYTES, &p->frame_used));
    body->frame_bytes = max_size(body->frame_bytes, p->frame_used);
    body->frame_alignment = max_size(body->frame_alignment, variable->alignment);
    p->function.local_bytes += variable->is_argument ? 0 : variable->size;
    return CUPRIC_OK;
}

cupric_status declare_parameter(parser *p, ptx_extent *declared) {
    symbol added;
    TRY(read_element(p, SPACE_PARAM, &added));
    /* What follows .ptr is a promise about the memory pointed to, and every access is checked anyway. */
    if (lexer_accept(&p->in, ".ptr")) {
        uint64_t promised;
        (void)(lexer_accept(&p->in, ".global") || lexer_accept(&p->in, ".const") ||
               lexer_accept(&p->in, ".shared") || lexer_accept(&p->in, ".local"));
        TRY(read_alignment(p, MAX_VARIABLE_BYTES, &promised));
    }
    TRY(read_name_and_size(p, &added));
    TRY(p->function.is_kernel
            ? place(&added, "parameters", PTX_MAX_PARAMETER_BYTES, &p->function.parameter_bytes)
            : place_in_frame(p, &added));
    *declared = (ptx_extent){added.offset, added.size};
    return symbol_add(p, added);
}

static cupric_status define_variable(parser *p, symbol *added, linkage scope, ptx_variable *variable) {
    if (!variable->shared && lexer_accept(&p->in, "="))
        TRY(read_initialiser(p, added->type, variable));
    if (!added->size)
        added->size = variable->initial.count;
    if (variable->initial.count > added->size)
        return PTX_INVALID(added->name.line, "`%.*s` has too many initial values", QUOTE(added->name));
    variable->size = added->size;
    return link_define_variable(p, added, scope, variable);
}

static cupric_status declare_variable(parser *p, symbol added, linkage scope, bool managed) {
    TRY(read_name_and_size(p, &added));
    if (added.space == SPACE_LOCAL || added.space == SPACE_PARAM) {
        TRY(place_in_frame(p, &added));
        return symbol_add(p, added);
    }
    bool dynamic = scope == LINKAGE_EXTERN && added.space == SPACE_SHARED && !added.size;
    scope = dynamic ? LINKAGE_PRIVATE : scope;
    TRY(link_declare(p, &added, scope));
    if (scope == LINKAGE_EXTERN)
        return CUPRIC_OK;
    ptx_variable variable = {.alignment = added.alignment,
                             .constant = added.space == SPACE_CONST,
                             .shared = added.space == SPACE_SHARED,
                             .managed = managed};
    cupric_status result = define_variable(p, &added, scope, &variable);
    variable_clear(&variable);
    TRY(result);
    return dynamic ? CUPRIC_OK : require_size(&added);
}

static cupric_status read_managed(parser *p, bool *managed) {
    *managed = lexer_accept(&p->in, ".attribute");
    if (!*managed)
        return CUPRIC_OK;
    TRY(lexer_expect(&p->in, "("));
    return lexer_accept(&p->in, ".managed") ? lexer_expect(&p->in, ")") : refuse_directive(p, "an attribute");
}

cupric_status declare_variables(parser *p, ptx_space space, linkage scope) {
    symbol element;
    bool managed = false;
    if (space == SPACE_GLOBAL)
        TRY(read_managed(p, &managed));
    TRY(read_element(p, space, &element));
    do
        TRY(declare_variable(p, element, scope, managed));
    while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ";");
}
