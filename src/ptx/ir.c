/* The tables of opcodes and built-in functions. */
#include "ptx/ir.h"

#define ROLE(way, name, ...) \
    { .direction = (way), .field = offsetof(ptx_instruction, name), .type_rule = __VA_ARGS__ }
#define IN(...) ROLE(ROLE_INPUT, __VA_ARGS__)
#define OUT(...) ROLE(ROLE_OUTPUT, __VA_ARGS__)
#define WITHOUT_PARENTHESES(...) __VA_ARGS__
#define TYPE_BIT(type, unused) | 1u << TYPE_##type

#define X(name, spelling, types, modifiers, operands, effects_and_defaults, shape, meaning) \
    {spelling, 0 types(TYPE_BIT, ), modifiers, .roles = {WITHOUT_PARENTHESES operands},     \
     .effects = WITHOUT_PARENTHESES effects_and_defaults},
const ptx_opcode_info ptx_opcodes[OP_COUNT] = {PTX_OPCODES(X)};
#undef X

_Static_assert(TYPE_COUNT <= 32, "an opcode's `types` has a bit for each type");

const ptx_builtin_info ptx_builtins[BUILTIN_COUNT] = {
    [BUILTIN_VPRINTF] = {"vprintf", .result_bytes = 4, .parameter_count = 2, {8, 8}},
    [BUILTIN_ASSERT_FAIL] = {"__assertfail", .result_bytes = 0, .parameter_count = 5, {8, 8, 4, 8, 8}},
    [BUILTIN_MALLOC] = {"malloc", .result_bytes = 8, .parameter_count = 1, {8}},
    [BUILTIN_FREE] = {"free", .result_bytes = 0, .parameter_count = 1, {8}},
};
