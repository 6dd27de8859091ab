/* Matching a mnemonic such as ld.global.v4.u32 to the opcode table. Every word must be accounted for. */
#include "cpu/ptx/parser.h"

enum { MAX_WORDS = 12, MAX_ACCESS_BYTES = 16 };

typedef struct {
    const char *word;
    unsigned class, value;
} modifier;

/* Scopes, cache hints and promises of uniformity carry no value: the host has one coherent memory, and
 * divergence is always allowed for. An order's value says whether it needs a fence. */
/* clang-format off */
static const modifier modifiers[] = {
    {".rn", MOD_ROUND, ROUND_NEAREST}, {".rni", MOD_ROUND_INTEGER, ROUND_NEAREST},
    {".rz", MOD_ROUND, ROUND_ZERO},    {".rzi", MOD_ROUND_INTEGER, ROUND_ZERO},
    {".rm", MOD_ROUND, ROUND_DOWN},    {".rmi", MOD_ROUND_INTEGER, ROUND_DOWN},
    {".rp", MOD_ROUND, ROUND_UP},      {".rpi", MOD_ROUND_INTEGER, ROUND_UP},
    {".ftz", MOD_FTZ, 0}, {".sat", MOD_SAT, 0},
    {".global", MOD_SPACE, SPACE_GLOBAL}, {".const", MOD_SPACE, SPACE_CONST},
    {".shared", MOD_SPACE, SPACE_SHARED}, {".shared::cta", MOD_SPACE, SPACE_SHARED},
    {".param", MOD_SPACE, SPACE_PARAM},   {".local", MOD_SPACE, SPACE_LOCAL},
    {".v2", MOD_VECTOR, 2}, {".v4", MOD_VECTOR, 4},
    {".weak", MOD_ORDER, false},   {".volatile", MOD_ORDER, false}, {".relaxed", MOD_ORDER, false},
    {".acquire", MOD_ORDER, true}, {".release", MOD_ORDER, true},   {".acq_rel", MOD_ORDER, true},
    {".sc", MOD_ORDER, true},
    {".cta", MOD_SCOPE, 0}, {".gl", MOD_SCOPE, 0}, {".gpu", MOD_SCOPE, 0}, {".sys", MOD_SCOPE, 0},
    {".nc", MOD_CACHE, 0}, {".ca", MOD_CACHE, 0}, {".cg", MOD_CACHE, 0}, {".cs", MOD_CACHE, 0},
    {".lu", MOD_CACHE, 0}, {".cv", MOD_CACHE, 0}, {".wb", MOD_CACHE, 0}, {".wt", MOD_CACHE, 0},
    {".uni", MOD_UNIFORM, 0}, {".aligned", MOD_UNIFORM, 0},
};
/* clang-format on */

/* The root, then each suffix with its dot. */
typedef struct {
    token items[MAX_WORDS];
    size_t count;
} word_list;

static bool split(const char *text, size_t length, word_list *words) {
    words->count = 0;
    for (size_t start = 0, end; start < length; start = end) {
        for (end = start + 1; end < length && text[end] != '.';)
            end++;
        if (words->count == MAX_WORDS)
            return false;
        words->items[words->count++] = (token){.text = text + start, .length = end - start};
    }
    return words->count > 0;
}

static bool remove_word(word_list *words, token wanted) {
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i].length == wanted.length &&
            memcmp(words->items[i].text, wanted.text, wanted.length) == 0) {
            memmove(&words->items[i], &words->items[i + 1], (--words->count - i) * sizeof(token));
            return true;
        }
    return false;
}

static bool remove_spelling(word_list *words, const char *spelling) {
    word_list required;
    split(spelling, strlen(spelling), &required);
    for (size_t i = 0; i < required.count; i++)
        if (!remove_word(words, required.items[i]))
            return false;
    return true;
}

static ptx_type remove_last_type(word_list *words) {
    ptx_type type = words->count ? type_named(words->items[words->count - 1]) : TYPE_none;
    words->count -= type != TYPE_none;
    return type;
}

static bool read_types(const ptx_opcode *opcode, word_list *words, ptx_instruction *in) {
    in->type = remove_last_type(words);
    char result = opcode->operands[0];
    if (result == 'I' || result == 'F' || result == 'D')
        in->result_type = remove_last_type(words);
    else
        in->result_type = result == 'p' ? TYPE_pred : in->type;
    ptx_type_kind kind = type_kind(in->result_type);
    return opcode->handlers[in->type] && (result != 'I' || kind == KIND_SIGNED || kind == KIND_UNSIGNED) &&
           (result != 'F' || in->result_type == TYPE_f32) && (result != 'D' || in->result_type == TYPE_f64);
}

static void apply(const modifier *applied, ptx_instruction *in) {
    if (applied->class & (MOD_ROUND | MOD_ROUND_INTEGER))
        in->rounding = applied->value;
    else if (applied->class == MOD_SPACE)
        in->space = applied->value;
    else if (applied->class == MOD_VECTOR)
        in->elements = applied->value;
    else if (applied->class == MOD_ORDER)
        in->fenced = applied->value;
    in->flush |= applied->class == MOD_FTZ;
    in->saturate |= applied->class == MOD_SAT;
}

static bool read_modifiers(const ptx_opcode *opcode, const word_list *words, ptx_instruction *in) {
    unsigned seen = 0;
    for (size_t i = 0; i < words->count; i++) {
        const modifier *found = modifiers;
        while (found < modifiers + COUNT_OF(modifiers) && !token_is(words->items[i], found->word))
            found++;
        if (found == modifiers + COUNT_OF(modifiers) ||
            !(found->class & opcode->modifiers & ~(seen & ~MOD_CACHE)))
            return false;
        seen |= found->class;
        apply(found, in);
    }
    return !(opcode->modifiers & MOD_MUST_ROUND) || seen & (MOD_ROUND | MOD_ROUND_INTEGER);
}

static bool modifiers_suit_types(const ptx_instruction *in) {
    return (!in->flush || in->type == TYPE_f32 || in->result_type == TYPE_f32) &&
           (!in->saturate || in->result_type == TYPE_f32) &&
           in->elements * type_bytes(in->type) <= MAX_ACCESS_BYTES;
}

bool mnemonic_match(token mnemonic, ptx_instruction *in) {
    word_list all;
    if (!split(mnemonic.text, mnemonic.length, &all))
        return false;
    for (size_t index = in->opcode; index < ptx_opcode_count; index++) {
        const ptx_opcode *opcode = &ptx_opcodes[index];
        if (strncmp(opcode->spelling, mnemonic.text, all.items[0].length) != 0)
            continue;
        word_list words = all;
        *in = (ptx_instruction){
            .opcode = index, .elements = 1, .line = mnemonic.line, .guard_flip = UINT32_MAX};
        if (!remove_spelling(&words, opcode->spelling) || !read_types(opcode, &words, in) ||
            !read_modifiers(opcode, &words, in) || !modifiers_suit_types(in))
            continue;
        bool directed = in->rounding != ROUND_NEAREST && opcode->modifiers & MOD_ROUND;
        in->run = directed || in->flush || in->saturate ? run_in_float_mode : opcode->handlers[in->type];
        return true;
    }
    return false;
}
