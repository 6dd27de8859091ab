/* The initial values of variables: numbers, addresses, and single bytes of either. */
#include "ptx/front/parser.h"

static cupric_status read_address(parser *p, ptx_relocation *address) {
    token name;
    bool generic = lexer_accept(&p->in, "generic");
    if (generic)
        TRY(lexer_expect(&p->in, "("));
    TRY(lexer_name(&p->in, &name));
    if (generic)
        TRY(lexer_expect(&p->in, ")"));
    const symbol *found = symbol_find(p, name);
    address->of_function = found && found->kind == SYMBOL_FUNCTION;
    if (!address->of_function &&
        !(found && found->kind == SYMBOL_VARIABLE && !space_has_window(found->space)))
        return PTX_INVALID(name.line, "`%.*s` is no function, and no global or constant variable",
                           QUOTE(name));
    address->target = found->index;
    if (address->of_function)
        p->program->functions.items[found->index].body->address_taken = true;
    if (!lexer_accept(&p->in, "+") && !token_is(p->in.next, "-"))
        return CUPRIC_OK;
    literal offset;
    TRY(lexer_literal(&p->in, &offset));
    return literal_bits(offset, TYPE_u64, name.line, &address->addend);
}

/* Gives `bytes` bytes of a number, from `first_byte` on. For an address, gives zero and adds a relocation. */
static cupric_status read_bytes(parser *p, ptx_type type, uint8_t first_byte, uint8_t bytes,
                                ptx_variable *variable, uint64_t *bits) {
    uint32_t line = p->in.next.line;
    *bits = 0;
    if (p->in.next.kind == TOKEN_NAME) {
        ptx_relocation address = {
            .offset = variable->initial.count, .first_byte = first_byte, .bytes = bytes};
        TRY(read_address(p, &address));
        return APPEND(variable->relocations, address);
    }
    literal value;
    TRY(lexer_literal(&p->in, &value));
    TRY(literal_bits(value, type, line, bits));
    *bits >>= 8 * first_byte;
    return CUPRIC_OK;
}

/* 0xff00(x) is the second byte of x. */
static cupric_status read_masked_byte(parser *p, uint64_t mask, ptx_variable *variable, uint64_t *bits) {
    unsigned byte = mask ? __builtin_ctzll(mask) / 8 : 0;
    if (mask != UINT64_C(0xff) << 8 * byte)
        return PTX_INVALID(p->in.next.line, "a mask must select %s", "one whole byte");
    TRY(read_bytes(p, TYPE_u64, byte, 1, variable, bits));
    *bits &= 0xff;
    return lexer_expect(&p->in, ")");
}

static cupric_status read_value(parser *p, ptx_type type, ptx_variable *variable) {
    if (token_is(p->in.next, "{"))
        return PTX_UNSUPPORTED(p->in.next.line, "%s", "nested initialisers");
    uint64_t bits;
    TRY(read_bytes(p, type, 0, type_bytes(type), variable, &bits));
    if (lexer_accept(&p->in, "("))
        TRY(read_masked_byte(p, bits, variable, &bits));
    TRY(LIST_RESERVE(variable->initial, type_bytes(type)));
    memcpy(variable->initial.items + variable->initial.count, &bits, type_bytes(type));
    variable->initial.count += type_bytes(type);
    return CUPRIC_OK;
}

cupric_status read_initialiser(parser *p, ptx_type type, ptx_variable *variable) {
    bool braced = lexer_accept(&p->in, "{");
    if (braced && lexer_accept(&p->in, "}"))
        return CUPRIC_OK;
    do
        TRY(read_value(p, type, variable));
    while (braced && lexer_accept(&p->in, ","));
    return braced ? lexer_expect(&p->in, "}") : CUPRIC_OK;
}
