/* A parameter that is declared as a number has that type. One that is declared as bits (.b32) or as an array
 * of bytes, as every struct is, is judged by the instructions that read its first value. */
#include "image/ptx_entries.h"

#include "base/error.h"
#include "base/map.h"
#include "base/util.h"
#include "image/parameter_letter.h"

#include <stdlib.h>

/* A kernel's parameters take at most 32,764 bytes. */
enum { MOST_PARAMETERS = 32768, MOST_NAMES = 2 * MOST_PARAMETERS };

/* Tokens */

typedef struct {
    const unsigned char *at, *end;
    byte_range token; /* a word or one other character; empty at the end */
    bool starts_line;
    size_t depth; /* in braces, after the token */
} scanner;

static bool is_word_character(unsigned char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '.' ||
           c == '%' || c == '$';
}

static bool is_ahead(const scanner *s, const char *text) {
    return starts_with(s->at, s->end - s->at, text);
}

static void skip_blanks_and_comments(scanner *s) {
    s->starts_line = false;
    while (s->at < s->end) {
        if (*s->at <= ' ') {
            s->starts_line |= *s->at == '\n' || !*s->at;
            s->at++;
        } else if (is_ahead(s, "//")) {
            while (s->at < s->end && *s->at && *s->at != '\n')
                s->at++;
        } else if (is_ahead(s, "/*")) {
            for (s->at += 2; s->at < s->end && !is_ahead(s, "*/");)
                s->at++;
            s->at += min_size(2, s->end - s->at);
        } else {
            return;
        }
    }
}

static void advance(scanner *s) {
    skip_blanks_and_comments(s);
    const unsigned char *start = s->at;
    while (s->at < s->end && (is_word_character(*s->at) || is_ahead(s, "::")))
        s->at += *s->at == ':' ? 2 : 1;
    if (s->at == start && s->at < s->end) {
        s->at++;
        s->depth += (*start == '{') - (*start == '}' && s->depth);
        /* A string, such as a file's name, is one token. */
        while (*start == '"' && s->at < s->end && *s->at && *s->at != '\n' && *s->at++ != '"')
            continue;
    }
    s->token = (byte_range){start, s->at - start};
}

/* The token's first character, or 0 at the end. */
static unsigned char first_character(const scanner *s) {
    return s->token.size ? s->token.bytes[0] : 0;
}

static bool equals(byte_range text, const char *word) {
    return text.size == strlen(word) && starts_with(text.bytes, text.size, word);
}

/* Takes "ld", then "param", then "f32" from "ld.param.f32". */
static byte_range take_part(byte_range *word) {
    const unsigned char *dot = memchr(word->bytes, '.', word->size);
    byte_range part = {word->bytes, dot ? (size_t)(dot - word->bytes) : word->size};
    *word = (byte_range){word->bytes + part.size + !!dot, word->size - part.size - !!dot};
    return part;
}

/* 0 for anything else. */
static size_t number_of(byte_range word) {
    char digits[16] = "";
    memcpy(digits, word.bytes, min_size(word.size, sizeof digits - 1));
    return strtoul(digits, NULL, 0);
}

/* Types */

typedef struct {
    const char *name;
    parameter_letter letter;
    size_t size;
} ptx_type;

static const ptx_type *type_named(byte_range name) {
    /* clang-format off */
#define INTEGERS(bits) {"b" #bits, PARAMETER_UNKNOWN, (bits) / 8}, \
    {"s" #bits, PARAMETER_INTEGER, (bits) / 8}, {"u" #bits, PARAMETER_INTEGER, (bits) / 8}
    static const ptx_type types[] = {
        INTEGERS(32), INTEGERS(64), INTEGERS(16), INTEGERS(8), {"b128", PARAMETER_UNKNOWN, 16},
        {"f32", PARAMETER_FLOAT, 4}, {"f64", PARAMETER_FLOAT, 8},
        {"f16", PARAMETER_HALF, 2}, {"bf16", PARAMETER_BFLOAT16, 2},
        {"f16x2", PARAMETER_STRUCT, 4}, {"bf16x2", PARAMETER_STRUCT, 4}, {"f32x2", PARAMETER_STRUCT, 8},
        {"s16x2", PARAMETER_STRUCT, 4}, {"u16x2", PARAMETER_STRUCT, 4},
        {"e4m3x2", PARAMETER_STRUCT, 2}, {"e5m2x2", PARAMETER_STRUCT, 2},
    };
#undef INTEGERS
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (equals(name, types[i].name))
            return &types[i];
    return NULL;
}

/* Declarations */

typedef struct {
    parameter_letter declared, used;
    size_t size, alignment;
    size_t loaded_size; /* of its first value */
    bool is_array;
} parameter;

typedef struct {
    parameter *parameters;
    size_t count, capacity;
    /* Both map a hash to an untyped parameter's number, counted from 1. In the first, the hash is of its name
     * or of a register that holds its address. In the second, it is of a register that holds its first value.
     */
    word_map names, registers;
} entry;

static uintptr_t hash_of(byte_range word) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < word.size; i++)
        hash = (hash ^ word.bytes[i]) * 0x100000001b3;
    return hash | 1;
}

static cupric_status remember(word_map *map, byte_range word, size_t number) {
    return map->count < MOST_NAMES ? map_put(map, hash_of(word), number) : CUPRIC_OK;
}

static void read_attributes(byte_range word, parameter *read) {
    while (word.size) {
        byte_range part = take_part(&word);
        const ptx_type *type = type_named(part);
        if (type) {
            read->declared = type->letter;
            read->size = type->size;
        } else if (equals(part, "ptr")) {
            read->declared = PARAMETER_POINTER;
        }
    }
}

/* Such as ".param .align 8 .b8 name[16]". */
static byte_range read_declaration(scanner *s, parameter *read) {
    byte_range name = {s->at, 0};
    *read = (parameter){PARAMETER_UNKNOWN, PARAMETER_UNKNOWN, .alignment = 0};
    for (unsigned char c; (c = first_character(s)) && c != ',' && c != ')'; advance(s)) {
        if (c == '.')
            read_attributes(s->token, read);
        else if (c == '[')
            read->is_array = true;
        else if (c >= '0' && c <= '9' && read->is_array)
            read->size *= number_of(s->token);
        else if (c >= '0' && c <= '9')
            read->alignment = number_of(s->token);
        else if (is_word_character(c))
            name = s->token;
        if (!read->is_array)
            read->alignment = max_size(read->alignment, read->size);
    }
    if (read->is_array)
        read->declared = PARAMETER_UNKNOWN;
    return name;
}

static cupric_status read_parameters(scanner *s, entry *kernel) {
    while (first_character(s) == (kernel->count ? ',' : '(') && kernel->count < MOST_PARAMETERS) {
        advance(s);
        if (first_character(s) != '.')
            break;
        if (kernel->count == kernel->capacity) {
            kernel->capacity = max_size(16, 2 * kernel->capacity);
            parameter *more = realloc(kernel->parameters, kernel->capacity * sizeof *more);
            if (!more)
                return FAIL_NO_MEMORY();
            kernel->parameters = more;
        }
        parameter *read = &kernel->parameters[kernel->count++];
        byte_range name = read_declaration(s, read);
        if (read->declared == PARAMETER_UNKNOWN)
            TRY(remember(&kernel->names, name, kernel->count));
    }
    return CUPRIC_OK;
}

/* Instructions */

typedef struct {
    byte_range name;
    const ptx_type *result, *source; /* the first and the last that it names; null if it names none */
} opcode;

static opcode opcode_of(byte_range word) {
    opcode read = {take_part(&word), NULL, NULL};
    while (word.size) {
        const ptx_type *type = type_named(take_part(&word));
        read.source = type ? type : read.source;
        read.result = read.result ? read.result : type;
    }
    return read;
}

/* `list` has a space before and after each word. */
static bool is_among(byte_range word, const char *list) {
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strcspn(at + 1, " ") == word.size && memcmp(at + 1, word.bytes, word.size) == 0)
            return true;
    return false;
}

/* Compilers copy structs and take them apart as integers, whatever they hold. */
static bool only_moves_bits(const opcode *op) {
    if (equals(op->name, "cvt"))
        return op->result->letter == PARAMETER_INTEGER && op->result->size <= op->source->size;
    return is_among(op->name, " ld st mov selp shl shr bfe ");
}

/* What an instruction that reads a parameter's first value shows it to be. */
static parameter_letter judge(const opcode *op, const parameter *read) {
    static const char known[] =
        " ld st mov selp shl shr bfe cvt cvta setp set add sub mul mad fma div rem min "
        "max neg abs sqrt rsqrt rcp sin cos ex2 lg2 tanh copysign testp atom red ";
    if (!op->source || !is_among(op->name, known))
        return PARAMETER_UNKNOWN;
    bool is_whole = op->source->size == read->size;
    switch (op->source->letter) {
    case PARAMETER_INTEGER:
        return read->is_array && only_moves_bits(op) ? PARAMETER_UNKNOWN : PARAMETER_USED_AS_INTEGER;
    case PARAMETER_FLOAT:
        return is_whole ? PARAMETER_USED_AS_FLOAT : PARAMETER_STRUCT;
    case PARAMETER_HALF:
        return is_whole ? PARAMETER_USED_AS_HALF : PARAMETER_STRUCT;
    case PARAMETER_BFLOAT16:
        return is_whole ? PARAMETER_USED_AS_BFLOAT16 : PARAMETER_STRUCT;
    default:
        return op->source->letter;
    }
}

static void note_use(parameter *read, parameter_letter use) {
    if (use != PARAMETER_UNKNOWN)
        read->used = read->used == PARAMETER_UNKNOWN || read->used == use ? use : PARAMETER_STRUCT;
}

/* After the base of an address. */
static bool has_offset(scanner s) {
    advance(&s);
    if (first_character(&s) != '+')
        return first_character(&s) != ']';
    advance(&s);
    return !equals(s.token, "0");
}

typedef struct {
    byte_range opcode, result; /* of a vector, the result is its first register */
    size_t copied;             /* the number of the parameter whose first value the result gets, or 0 */
    size_t addressed;          /* likewise, for the parameter's address */
    bool is_in_address, is_in_vector, has_vector;
} instruction;

static void read_source(const scanner *s, entry *kernel, instruction *reading) {
    size_t named = map_get(&kernel->names, hash_of(s->token)), loaded = reading->is_in_address ? named : 0;
    if (named && !loaded && is_among(opcode_of(reading->opcode).name, " mov cvta ") && !reading->has_vector)
        reading->addressed = named;
    size_t number = loaded ? loaded : map_get(&kernel->registers, hash_of(s->token));
    if (!number || (loaded && has_offset(*s)))
        return;
    parameter *read = &kernel->parameters[number - 1];
    opcode op = opcode_of(reading->opcode);
    note_use(read, reading->is_in_address && !loaded ? PARAMETER_USED_AS_INTEGER : judge(&op, read));
    if (loaded && op.source)
        read->loaded_size = op.source->size;
    if (loaded || (equals(op.name, "mov") && !reading->has_vector))
        reading->copied = number;
}

static void forget_register(entry *kernel, byte_range name) {
    map_remove(&kernel->names, hash_of(name));
    map_remove(&kernel->registers, hash_of(name));
}

/* Only the first operand is written, and not if it is an address. Branches are not followed: a register is
 * forgotten at the first instruction that writes it. */
static cupric_status read_instruction(scanner *s, entry *kernel, byte_range word) {
    /* The opcode is decoded again for each operand that matters, so its length is bounded. */
    enum { LONGEST_OPCODE = 64 };
    instruction reading = {.opcode = {word.bytes, min_size(word.size, LONGEST_OPCODE)}};
    bool is_result = true;
    for (unsigned char c; (c = first_character(s)) && c != ';' && s->depth; advance(s)) {
        if (c == '[' || c == ']') {
            reading.is_in_address = c == '[';
        } else if (c == '{' || c == '}') {
            reading.is_in_vector = c == '{';
            reading.has_vector = true;
        } else if (c == ',') {
            is_result &= reading.is_in_vector;
        } else if (!is_result || reading.is_in_address) {
            read_source(s, kernel, &reading);
        } else if (!reading.result.size) {
            reading.result = s->token;
        } else {
            forget_register(kernel, s->token);
        }
    }
    forget_register(kernel, reading.result);
    if (reading.result.size && reading.addressed)
        return remember(&kernel->names, reading.result, reading.addressed);
    return reading.result.size && reading.copied
               ? remember(&kernel->registers, reading.result, reading.copied)
               : CUPRIC_OK;
}

static cupric_status read_body(scanner *s, entry *kernel) {
    while (s->token.size && s->depth) {
        byte_range word = s->token;
        advance(s);
        if (*word.bytes == '.') {
            /* Some directives, such as .loc, have no semicolon. */
            while (s->token.size && s->depth && !s->starts_line && first_character(s) != ';')
                advance(s);
        } else if (*word.bytes == '@') {
            if (first_character(s) == '!')
                advance(s);
            advance(s);
        } else if (is_word_character(*word.bytes) && first_character(s) != ':') {
            TRY(read_instruction(s, kernel, word));
        }
    }
    return CUPRIC_OK;
}

static parameter_letter conclude(const parameter *read) {
    if (read->declared != PARAMETER_UNKNOWN)
        return read->declared;
    if (!read->is_array)
        return read->used;
    bool is_integer = read->used == PARAMETER_USED_AS_INTEGER;
    if (!is_integer && read->used != PARAMETER_UNKNOWN)
        return read->used;
    if (read->alignment == 1) /* it holds only bytes */
        return PARAMETER_UNKNOWN;
    /* An __int128 is loaded in halves, and a bfloat16 is widened with integer instructions. */
    bool is_whole = read->loaded_size == read->size || (read->size == 16 && read->loaded_size == 8);
    return is_integer && is_whole && read->size != 2 ? PARAMETER_USED_AS_INTEGER : PARAMETER_STRUCT;
}

static cupric_status read_entry(scanner *s, entry *kernel, ptx_entry_visitor *visit, void *argument) {
    byte_range name = s->token;
    advance(s);
    TRY(read_parameters(s, kernel));
    if (first_character(s) != ')')
        return CUPRIC_OK;
    /* A pragma's semicolon does not end the declaration. */
    for (bool is_pragma = false; first_character(s) != '{'; advance(s)) {
        if (!s->token.size || (first_character(s) == ';' && !is_pragma) || equals(s->token, ".entry"))
            return CUPRIC_OK;
        is_pragma = first_character(s) == '"';
    }
    if (kernel->names.count)
        TRY(read_body(s, kernel));
    unsigned char *letters = malloc(kernel->count + 1);
    if (!letters)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < kernel->count; i++)
        letters[i] = conclude(&kernel->parameters[i]);
    cupric_status status = visit(argument, name, (byte_range){letters, kernel->count});
    free(letters);
    return status;
}

cupric_status ptx_visit_entries(byte_range text, ptx_entry_visitor *visit, void *argument) {
    static const char keyword[] = ".entry";
    scanner s = {.at = text.bytes, .end = text.bytes + text.size};
    for (advance(&s); s.token.size;) {
        bool is_entry = s.token.size >= strlen(keyword) && first_character(&s) == '.' &&
                        memcmp(s.at - strlen(keyword), keyword, strlen(keyword)) == 0;
        advance(&s);
        if (!is_entry)
            continue;
        entry kernel = {0};
        s.depth = 0;
        cupric_status status = read_entry(&s, &kernel, visit, argument);
        free(kernel.parameters);
        map_clear(&kernel.names);
        map_clear(&kernel.registers);
        TRY(status);
    }
    return CUPRIC_OK;
}
