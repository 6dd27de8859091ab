#include "file/cufile/json.h"

#include "base/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_FILE MIB
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Encodings */

static char *put_utf8(char *out, uint32_t code) {
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(following ? 0xFF80 >> following | code >> 6 * following : code);
    while (following-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3F));
    return out;
}

static bool is_pair(uint32_t first, uint32_t second) {
    return first >> 10 == 0x36 && second >> 10 == 0x37;
}

static uint32_t joined(uint32_t first, uint32_t second) {
    return 0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF));
}

/* Converts the file to UTF-8, without its byte-order mark, and gives the end of the output. That takes at
 * most 1.5 times `size` bytes. */
static char *to_utf8(char *out, const unsigned char *raw, size_t size) {
    bool is_little = size >= 2 && raw[0] == 0xFF && raw[1] == 0xFE;
    bool is_big = size >= 2 && raw[0] == 0xFE && raw[1] == 0xFF;
    if (!is_little && !is_big) {
        size_t mark = size >= 3 && memcmp(raw, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        return mempcpy(out, raw + mark, size - mark);
    }
#define UNIT(at) ((at) + 1 < size ? (uint32_t)raw[(at) + is_little] << 8 | raw[(at) + is_big] : 0)
    for (size_t at = 2; at + 1 < size; at += 2) {
        uint32_t code = UNIT(at);
        if (is_pair(code, UNIT(at + 2))) {
            at += 2;
            code = joined(code, UNIT(at));
        }
        out = put_utf8(out, code);
    }
#undef UNIT
    return out;
}

static cupric_status load(json_reader *reader, FILE *file, unsigned char *raw) {
    size_t size = fread(raw, 1, LARGEST_FILE + 1, file), room = 2 * size + 1;
    if (ferror(file))
        return FAIL_SYSTEM(errno, "%s", reader->path);
    if (size > LARGEST_FILE)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "%s is over 1 MiB, too large for a settings file", reader->path);
    if (!(reader->bytes = calloc(2, room)))
        return FAIL_NO_MEMORY();
    reader->text = reader->bytes + room;
    reader->start = reader->next = reader->bytes;
    reader->end = to_utf8(reader->bytes, raw, size);
    return CUPRIC_OK;
}

cupric_status json_open(const char *path, json_reader *reader) {
    *reader = (json_reader){.path = path};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL_SYSTEM(errno, "%s", path);
    unsigned char *raw = malloc(LARGEST_FILE + 1);
    cupric_status status = raw ? load(reader, file, raw) : FAIL_NO_MEMORY();
    free(raw);
    fclose(file);
    return status;
}

void json_close(json_reader *reader) {
    free(reader->bytes);
}

void json_record_error(const json_reader *reader, const char *at, const char *format, ...) {
    unsigned line = 1, column = 1;
    for (const char *byte = reader->bytes; byte < at; byte++) {
        bool ends_line = *byte == '\n' || (*byte == '\r' && byte[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + ((*byte & 0xC0) != 0x80);
    }
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_record(0, "%s:%u:%u: %s", reader->path, line, column, message);
}

/* Tokens. A NUL follows the text, so looking ahead is safe. */

static cupric_status skip_blanks(json_reader *reader) {
    for (const char *at = reader->next;;) {
        at += strspn(at, " \t\r\n\f");
        if (strncmp(at, "//", 2) == 0) {
            at += strcspn(at, "\r\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            const char *close = strstr(at + 2, "*/");
            if (!close)
                return JSON_FAIL(reader, at, "this comment never ends");
            at = close + 2;
        } else {
            reader->start = reader->next = at;
            return CUPRIC_OK;
        }
    }
}

/* Gives 0 unless `text` begins with \u and four digits. */
static uint32_t unit_at(const char *text) {
    char digits[5] = "";
    if (strncmp(text, "\\u", 2) == 0)
        memcpy(digits, text + 2, strnlen(text + 2, 4));
    return strspn(digits, DIGITS "abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

/* `*at` is the backslash, and is left at the escape's last character. */
static cupric_status read_escape(const json_reader *reader, const char **at, uint32_t *code) {
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    const char *escape = *at, *simple = escape[1] ? strchr(written, escape[1]) : NULL;
    if (!(*code = simple ? (uint32_t)meant[simple - written] : unit_at(escape)))
        return JSON_FAIL(reader, escape, "this is no valid escape; write a backslash as \\\\");
    *at += simple ? 1 : 5;
    if (is_pair(*code, unit_at(*at + 1))) {
        *code = joined(*code, unit_at(*at + 1));
        *at += 6;
    }
    return *code >> 11 == 0x1B ? JSON_FAIL(reader, escape, "this escape is only half of a character")
                               : CUPRIC_OK;
}

static cupric_status read_string(json_reader *reader) {
    char *out = reader->text;
    uint32_t code;
    const char *at = reader->start + 1;
    for (; *at != '"'; at++) {
        if (*at == '\0' || *at == '\r' || *at == '\n')
            return JSON_FAIL(reader, reader->start, "this string does not end on its line");
        if (*at == '\\') {
            TRY(read_escape(reader, &at, &code));
            out = put_utf8(out, code);
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    reader->next = at + 1;
    return CUPRIC_OK;
}

static bool is_word(const char *text) {
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0 || strcmp(text, "null") == 0)
        return true;
    return strspn(text + (*text == '-'), DIGITS) > 0 && text[strspn(text, DIGITS "+-.eE")] == '\0';
}

static cupric_status read_word(json_reader *reader) {
    size_t length = strspn(reader->start, LETTERS DIGITS "+-._");
    unsigned char first = (unsigned char)*reader->start;
    if (length == 0 && first > ' ' && first < 0x7F)
        return JSON_FAIL(reader, reader->start, "%c has no meaning here; strings go in double quotes", first);
    if (length == 0)
        return JSON_FAIL(reader, reader->start, "the byte 0x%02x has no meaning outside a string", first);
    *(char *)mempcpy(reader->text, reader->start, length) = '\0';
    if (!is_word(reader->text))
        return JSON_FAIL(reader, reader->start,
                         "%.60s is not a number, true, false, null or in double quotes", reader->text);
    reader->kind = JSON_WORD;
    reader->next += length;
    return CUPRIC_OK;
}

cupric_status json_advance(json_reader *reader) {
    TRY(skip_blanks(reader));
    reader->kind = *reader->start;
    if (reader->start == reader->end)
        return CUPRIC_OK;
    if (reader->kind == JSON_STRING)
        return read_string(reader);
    if (!reader->kind || !strchr("{}[]:,", reader->kind))
        return read_word(reader);
    reader->next++;
    return CUPRIC_OK;
}
