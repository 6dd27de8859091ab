/* A tokeniser for hand-edited JSON files. It accepts comments, a byte-order mark, UTF-16 and any line
 * ending. */
#ifndef CUPRIC_FILE_CUFILE_JSON_H
#define CUPRIC_FILE_CUFILE_JSON_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Punctuation is its own character. A word is a number, true, false or null. */
enum { JSON_END = 0, JSON_STRING = '"', JSON_WORD = 'w' };

typedef struct {
    const char *path;
    char *bytes;                    /* the file, in UTF-8 */
    const char *start, *next, *end; /* of the current token, of what follows it, and of the file */
    char kind;
    char *text; /* of a string or a word, decoded; valid until the next token */
} json_reader;

/* Borrows `path`. There is no token until json_advance. Pair with json_close, also after a failure. */
cupric_status json_open(const char *path, json_reader *reader);
void json_close(json_reader *reader);

cupric_status json_advance(json_reader *reader);

/* Records "PATH:LINE:COLUMN: message" for the place `at`. */
void json_record_error(const json_reader *reader, const char *at, const char *format, ...) PRINTF_LIKE(3);
#define JSON_FAIL(...) (json_record_error(__VA_ARGS__), CUPRIC_INVALID_ARGUMENT)

#endif
