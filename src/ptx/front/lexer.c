#include "ptx/front/lexer.h"

#include "ptx/bits.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>

/* Not <ctype.h>, whose answers depend on the host program's locale. */
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static void skip_blanks(lexer *in) {
    for (;;) {
        const char *at = in->rest, *end;
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            end = at + 1;
        else if (at[0] == '/' && at[1] == '/')
            end = at + strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")) != NULL)
            end += 2;
        else
            return;
        for (; at < end; at++)
            in->line += *at == '\n';
        in->rest = end;
    }
}

static const char *end_of_name(const char *at) {
    for (at++;; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_word(*at) && *at != '.')
            return at;
    }
}

static const char *end_of_number(const char *start) {
    bool decimal = start[0] != '0' || !start[1] || !strchr("xXfFdD", start[1]);
    const char *at = start;
    while (is_word(*at) || *at == '.' || (decimal && (*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e'))
        at++;
    return at;
}

static token_kind scan(const char *at, const char **end) {
    *end = at + (*at != '\0');
    if (is_digit(*at)) {
        *end = end_of_number(at);
        return TOKEN_NUMBER;
    }
    if (is_word(*at) || *at == '%') {
        *end = end_of_name(at);
        return TOKEN_NAME;
    }
    if (*at == '.' && is_word(at[1])) {
        while (is_word(**end))
            ++*end;
        return TOKEN_DIRECTIVE;
    }
    if (*at == '"') {
        *end += strcspn(*end, "\"\n");
        if (**end != '"')
            return TOKEN_MARK;
        ++*end;
        return TOKEN_STRING;
    }
    if (at[0] == '/' && at[1] == '*')
        *end += strlen(*end);
    return *at ? TOKEN_MARK : TOKEN_END;
}

token lexer_take(lexer *in) {
    token taken = in->next;
    skip_blanks(in);
    const char *start = in->rest;
    token_kind kind = scan(start, &in->rest);
    in->next = (token){start, in->rest - start, kind, in->line};
    return taken;
}

void lexer_start(lexer *in, const char *text) {
    *in = (lexer){.rest = text, .line = 1};
    lexer_take(in);
}

bool lexer_accept(lexer *in, const char *text) {
    if (!token_is(in->next, text))
        return false;
    lexer_take(in);
    return true;
}

void lexer_record_unexpected(const lexer *in, const char *wanted) {
    token found = in->next;
    size_t printable = 0;
    while (printable < found.length && found.text[printable] >= ' ' && found.text[printable] <= '~')
        printable++;
    found.length = printable;
    if (found.kind == TOKEN_END)
        (void)PTX_INVALID(found.line, "expected %s, but the text ends", wanted);
    else if (!printable)
        (void)PTX_INVALID(found.line, "expected %s, not byte 0x%02x", wanted, (unsigned char)*found.text);
    else
        (void)PTX_INVALID(found.line, "expected %s, not `%.*s`", wanted, QUOTE(found));
}

cupric_status lexer_expect(lexer *in, const char *text) {
    return lexer_accept(in, text) ? CUPRIC_OK : LEXER_UNEXPECTED(in, text);
}

cupric_status lexer_name(lexer *in, token *name) {
    if (in->next.kind != TOKEN_NAME)
        return LEXER_UNEXPECTED(in, "a name");
    *name = lexer_take(in);
    return CUPRIC_OK;
}

static bool read_digits(const char *start, const char *end, int radix, uint64_t *value) {
    char *stop;
    errno = 0;
    *value = strtoull(start, &stop, radix);
    return start < end && stop == end && errno == 0;
}

static bool read_decimal_float(token number, uint64_t *bits) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *stop;
    *bits = f64_bits(strtod_l(number.text, &stop, plain));
    freelocale(plain);
    return stop == number.text + number.length;
}

static bool read_number(token number, literal *value) {
    const char *start = number.text, *end = start + number.length;
    int prefix = number.length > 2 && start[0] == '0' ? start[1] | 0x20 : 0;
    if (prefix == 'f' || prefix == 'd') {
        value->kind = prefix == 'f' ? LITERAL_F32 : LITERAL_F64;
        return number.length == (prefix == 'f' ? 10 : 18) && read_digits(start + 2, end, 16, &value->bits);
    }
    value->kind = LITERAL_INTEGER;
    end -= end[-1] == 'U';
    if (prefix == 'b' ? read_digits(start + 2, end, 2, &value->bits)
                      : read_digits(start, end, 0, &value->bits))
        return true;
    value->kind = LITERAL_F64;
    return prefix != 'x' && strspn(start, "0123456789") < number.length &&
           read_decimal_float(number, &value->bits);
}

cupric_status lexer_literal(lexer *in, literal *value) {
    bool negative = lexer_accept(in, "-");
    if (in->next.kind != TOKEN_NUMBER || !read_number(in->next, value))
        return LEXER_UNEXPECTED(in, "a number");
    lexer_take(in);
    if (negative && value->kind == LITERAL_INTEGER)
        value->bits = -value->bits;
    else if (negative)
        value->bits ^= UINT64_C(1) << (value->kind == LITERAL_F32 ? 31 : 63);
    return CUPRIC_OK;
}

cupric_status lexer_count(lexer *in, const char *what, uint64_t most, uint64_t *count) {
    uint32_t line = in->next.line;
    literal value;
    TRY(lexer_literal(in, &value));
    if (value.kind != LITERAL_INTEGER || value.bits > most)
        return PTX_INVALID(line, "%s must be an integer of at most %llu", what, (unsigned long long)most);
    *count = value.bits;
    return CUPRIC_OK;
}
