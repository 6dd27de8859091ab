/* Declarations of registers, parameters and variables. */
#include "cpu/ptx/parser.h"
#include "cpu/ptx/scalar.h"

ptx_type type_named(token word) {
#define X(name, ...) "." #name,
    static const char *const names[] = {PTX_TYPES(X)};
#undef X
    for (ptx_type type = TYPE_pred; type < TYPE_COUNT; type++)
        if (token_is(word, names[type]))
            return type;
    return TYPE_none;
}

CUresult literal_bits(literal value, ptx_type type, uint32_t line, uint64_t *bits) {
    bool integer = value.kind == LITERAL_INTEGER;
    if (type_kind(type) != KIND_BITS && integer == (type_kind(type) == KIND_FLOAT))
        return PTX_INVALID(line, "expected %s constant", integer ? "a floating-point" : "an integer");
    if (type == TYPE_pred)
        *bits = value.bits ? UINT32_MAX : 0;
    else if (value.kind == LITERAL_F64 && type_bytes(type) == 4)
        *bits = f32_bits((float)f64_from_bits(value.bits));
    else if (value.kind == LITERAL_F32 && type_bytes(type) == 8)
        *bits = f64_bits(f32_from_bits(value.bits));
    else
        *bits = value.bits;
    return CUDA_SUCCESS;
}

static CUresult read_type(parser *p, ptx_type *type) {
    if (p->in.next.kind != TOKEN_DIRECTIVE)
        return LEXER_UNEXPECTED(&p->in, "a type");
    token word = lexer_take(&p->in);
    *type = type_named(word);
    return *type == TYPE_none ? PTX_UNSUPPORTED(word.line, "`%.*s` in a declaration", QUOTE(word))
                              : CUDA_SUCCESS;
}

CUresult declare_registers(parser *p) {
    ptx_type type;
    CU_TRY(read_type(p, &type));
    do {
        symbol added = {.kind = SYMBOL_REGISTER, .type = type};
        CU_TRY(lexer_name(&p->in, &added.name));
        if (lexer_accept(&p->in, "<")) {
            added.kind = SYMBOL_REGISTER_RANGE;
            CU_TRY(lexer_count(&p->in, "a number of registers", 100000000, &added.size));
            CU_TRY(lexer_expect(&p->in, ">"));
        }
        CU_TRY(symbol_add(p, added));
    } while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ";");
}

static CUresult read_alignment(parser *p, uint64_t most, uint64_t *alignment) {
    *alignment = 1;
    if (!lexer_accept(&p->in, ".align"))
        return CUDA_SUCCESS;
    CU_TRY(lexer_count(&p->in, "an alignment", most, alignment));
    if (!*alignment || *alignment & (*alignment - 1))
        return PTX_INVALID(p->in.next.line, "alignment %u is not a power of two", (unsigned)*alignment);
    return CUDA_SUCCESS;
}

static CUresult read_element(parser *p, ptx_space space, symbol *variable) {
    uint64_t alignment;
    *variable = (symbol){.kind = SYMBOL_VARIABLE, .space = space};
    CU_TRY(read_alignment(p, space_has_window(space) ? PTX_MAX_SHARED_BYTES : MAX_ALIGNMENT, &alignment));
    CU_TRY(read_type(p, &variable->type));
    if (variable->type == TYPE_pred)
        return PTX_INVALID(p->in.next.line, "only a register can be a %s", ".pred");
    variable->alignment = max_size(alignment, type_bytes(variable->type));
    return CUDA_SUCCESS;
}

/* An array of no stated length gets size 0. */
static CUresult read_name_and_size(parser *p, symbol *variable) {
    CU_TRY(lexer_name(&p->in, &variable->name));
    variable->size = type_bytes(variable->type);
    while (lexer_accept(&p->in, "[")) {
        uint64_t length = 0;
        if (!token_is(p->in.next, "]"))
            CU_TRY(lexer_count(&p->in, "an array's length", MAX_VARIABLE_BYTES / max_size(variable->size, 1),
                               &length));
        variable->size *= length;
        CU_TRY(lexer_expect(&p->in, "]"));
    }
    return CUDA_SUCCESS;
}

static CUresult require_size(const symbol *variable) {
    return variable->size ? CUDA_SUCCESS
                          : PTX_INVALID(variable->name.line, "`%.*s` has no size", QUOTE(variable->name));
}

CUresult declare_parameter(parser *p) {
    symbol added;
    CU_TRY(read_element(p, SPACE_PARAM, &added));
    /* What follows .ptr is a promise about the memory pointed to, and every access is checked anyway. */
    if (lexer_accept(&p->in, ".ptr")) {
        uint64_t promised;
        (void)(lexer_accept(&p->in, ".global") || lexer_accept(&p->in, ".const"));
        CU_TRY(read_alignment(p, MAX_VARIABLE_BYTES, &promised));
    }
    CU_TRY(read_name_and_size(p, &added));
    CU_TRY(require_size(&added));
    CU_TRY(place_variable(&added, "parameters", PTX_MAX_PARAMETER_BYTES, &p->kernel->parameter_bytes));
    CU_TRY(LIST_RESERVE(p->kernel->parameters, 1));
    p->kernel->parameters.items[p->kernel->parameters.count++] = (ptx_parameter){added.value, added.size};
    return symbol_add(p, added);
}

static CUresult read_initial_value(parser *p, ptx_type type, ptx_variable *variable) {
    token first = p->in.next;
    if (token_is(first, "{"))
        return PTX_UNSUPPORTED(first.line, "%s", "nested initialisers");
    literal value = {0};
    if (first.kind != TOKEN_NAME)
        CU_TRY(lexer_literal(&p->in, &value));
    if (first.kind == TOKEN_NAME || token_is(p->in.next, "("))
        return PTX_UNSUPPORTED(first.line, "%s", "addresses in initialisers");
    uint64_t bits;
    CU_TRY(literal_bits(value, type, first.line, &bits));
    CU_TRY(LIST_RESERVE(variable->initial, type_bytes(type)));
    memcpy(variable->initial.items + variable->initial.count, &bits, type_bytes(type));
    variable->initial.count += type_bytes(type);
    return CUDA_SUCCESS;
}

static CUresult read_initialiser(parser *p, symbol *added, ptx_variable *variable) {
    bool braced = lexer_accept(&p->in, "{");
    do
        CU_TRY(read_initial_value(p, added->type, variable));
    while (braced && lexer_accept(&p->in, ","));
    if (!added->size)
        added->size = variable->initial.count;
    if (variable->initial.count > added->size)
        return PTX_INVALID(added->name.line, "`%.*s` has too many initial values", QUOTE(added->name));
    return braced ? lexer_expect(&p->in, "}") : CUDA_SUCCESS;
}

static CUresult define_global(parser *p, symbol *added) {
    ptx_program *program = p->program;
    if (program->variables.count == MAX_VARIABLES)
        return PTX_INVALID(added->name.line, "there are more than %d variables", MAX_VARIABLES);
    CU_TRY(LIST_RESERVE(program->variables, 1));
    added->value = program->variables.count++;
    ptx_variable *variable = &program->variables.items[added->value];
    *variable = (ptx_variable){.constant = added->space == SPACE_CONST};
    if (lexer_accept(&p->in, "="))
        CU_TRY(read_initialiser(p, added, variable));
    variable->size = added->size;
    return CUDA_SUCCESS;
}

static CUresult declare_variable(parser *p, symbol added, bool external) {
    CU_TRY(read_name_and_size(p, &added));
    added.dynamic = external && added.space == SPACE_SHARED && !added.size;
    if (added.dynamic)
        return symbol_add(p, added);
    if (external)
        return PTX_UNSUPPORTED(added.name.line, "the .extern variable `%.*s`", QUOTE(added.name));
    if (added.space == SPACE_LOCAL)
        CU_TRY(place_variable(&added, "local memory", PTX_MAX_LOCAL_BYTES, &p->kernel->local_bytes));
    else if (added.space != SPACE_SHARED)
        CU_TRY(define_global(p, &added));
    CU_TRY(require_size(&added));
    return symbol_add(p, added);
}

CUresult declare_variables(parser *p, ptx_space space, bool external) {
    symbol element;
    CU_TRY(read_element(p, space, &element));
    do
        CU_TRY(declare_variable(p, element, external));
    while (lexer_accept(&p->in, ","));
    return lexer_expect(&p->in, ";");
}
