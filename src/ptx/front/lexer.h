/* Splitting PTX text into tokens. */
#ifndef CUPRIC_PTX_FRONT_LEXER_H
#define CUPRIC_PTX_FRONT_LEXER_H

#include "ptx/ptx.h"

#include <string.h>

typedef enum {
    TOKEN_END,
    TOKEN_NAME,      /* with any dotted suffixes: ld.global.u32, %tid.x */
    TOKEN_DIRECTIVE, /* one dot and one word */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_MARK, /* any other character, or a string or comment that never closes */
} token_kind;

typedef struct {
    const char *text; /* not terminated */
    size_t length;
    token_kind kind;
    uint32_t line;
} token;

/* For "%.*s". */
#define QUOTE(quoted) (int)min_size((quoted).length, 100), (quoted).text

#define PTX_INVALID(line, format, ...) \
    FAIL(CUPRIC_INVALID_ARGUMENT, "PTX line %u: " format, line, __VA_ARGS__)
#define PTX_UNSUPPORTED(line, format, ...) \
    FAIL(CUPRIC_UNSUPPORTED, "PTX line %u: the CPU device does not support " format, line, __VA_ARGS__)

typedef struct {
    token next;
    const char *rest;
    uint32_t line;
} lexer;

typedef enum { LITERAL_INTEGER, LITERAL_F32, LITERAL_F64 } literal_kind;

typedef struct {
    uint64_t bits;
    literal_kind kind;
} literal;

static inline bool token_is(token candidate, const char *text) {
    return strlen(text) == candidate.length && memcmp(candidate.text, text, candidate.length) == 0;
}

void lexer_start(lexer *in, const char *text);

/* Returns the next token and moves past it. At the end, stays there. */
token lexer_take(lexer *in);

/* Takes the next token if it is `text`. */
bool lexer_accept(lexer *in, const char *text);

/* Fails, saying that `wanted` should stand where the next token does. */
#define LEXER_UNEXPECTED(in, wanted) (lexer_record_unexpected(in, wanted), CUPRIC_INVALID_ARGUMENT)
void lexer_record_unexpected(const lexer *in, const char *wanted);

cupric_status lexer_expect(lexer *in, const char *text);
cupric_status lexer_name(lexer *in, token *name);

/* A number, which may be negative. */
cupric_status lexer_literal(lexer *in, literal *value);

/* An integer from 0 to `most`. */
cupric_status lexer_count(lexer *in, const char *what, uint64_t most, uint64_t *count);

#endif
