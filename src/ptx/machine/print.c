/* The format comes from the kernel and cannot be trusted. So the host's printf is only ever given one
 * conversion at a time, which has been checked here. */
#include "ptx/machine/print.h"

#include "ptx/bits.h"
#include "ptx/machine/fault.h"
#include "ptx/machine/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 32, MAX_FIELD = 1 << 16 };

typedef struct {
    ptx_warp *warp;
    const ptx_instruction *in;
    unsigned lane;
    uint64_t next_argument;
    int arguments;
    FILE *out;
} printer;

typedef struct {
    char flags[8];
    int width, precision; /* a negative precision is none */
    unsigned bytes;       /* of an integer */
    char letter;
} conversion;

/* Reads up to a null byte, or `most` bytes. The caller frees the text. Null after a fault. */
static char *read_text(const printer *p, uint64_t address, size_t most) {
    LIST_OF(char) text = {0};
    for (;;) {
        char next = 0;
        if (text.count < most && !memory_read(p->warp, p->in, p->lane, address + text.count, 1, &next))
            break;
        if (APPEND(text, next) != CUPRIC_OK) {
            grid_stop_for_memory(p->warp->block->grid);
            break;
        }
        if (!next)
            return text.items;
    }
    free(text.items);
    return NULL;
}

static bool take_argument(printer *p, unsigned bytes, uint64_t *value) {
    uint64_t address = round_up(p->next_argument, bytes);
    p->next_argument = address + bytes;
    p->arguments++;
    *value = 0;
    return memory_read(p->warp, p->in, p->lane, address, bytes, value);
}

/* A width or a precision. */
static bool read_amount(printer *p, const char **format, int *amount) {
    uint64_t bits = 0;
    if (**format == '*') {
        ++*format;
        if (!take_argument(p, 4, &bits))
            return false;
    }
    for (; **format >= '0' && **format <= '9'; ++*format)
        bits = min_size(10 * bits + (**format - '0'), MAX_FIELD);
    *amount = (int32_t)bits > MAX_FIELD ? MAX_FIELD : (int32_t)bits < -MAX_FIELD ? -MAX_FIELD : (int32_t)bits;
    return true;
}

/* Starts after the percent sign, and stops at the letter. */
static bool read_conversion(printer *p, const char **format, conversion *read) {
    *read = (conversion){.precision = -1, .bytes = 4};
    for (; **format && strchr("#0- +", **format); ++*format)
        if (!strchr(read->flags, **format))
            read->flags[strlen(read->flags)] = **format;
    if (!read_amount(p, format, &read->width))
        return false;
    if (**format == '.') {
        ++*format;
        if (!read_amount(p, format, &read->precision))
            return false;
    }
    for (; **format && strchr("hlzjt", **format); ++*format)
        read->bytes = **format == 'h' ? max_size(read->bytes / 2, 1) : 8;
    read->letter = **format;
    return true;
}

static bool print_string(printer *p, const conversion *c, const char *pattern, uint64_t address) {
    char *text = address ? read_text(p, address, c->precision < 0 ? SIZE_MAX : (size_t)c->precision) : NULL;
    if (address && !text)
        return false;
    fprintf(p->out, pattern, c->width, c->precision, text ? text : "(null)");
    free(text);
    return true;
}

static bool print_argument(printer *p, const conversion *c) {
    bool integer = strchr("diouxX", c->letter), is_signed = strchr("di", c->letter);
    char pattern[24];
    snprintf(pattern, sizeof pattern, "%%%s*.*%s%c", c->flags, integer ? "ll" : "", c->letter);
    uint64_t bits;
    if (!take_argument(p, c->letter == 'c' || (integer && c->bytes < 8) ? 4 : 8, &bits))
        return false;
    if (c->letter == 's')
        return print_string(p, c, pattern, bits);
    if (integer)
        fprintf(p->out, pattern, c->width, c->precision,
                (long long)low_field(bits, 8 * c->bytes, is_signed ? TYPE_s64 : TYPE_u64));
    else if (c->letter == 'c')
        fprintf(p->out, pattern, c->width, -1, (int)bits);
    else if (c->letter == 'p')
        fprintf(p->out, pattern, c->width, -1, (void *)(uintptr_t)bits);
    else
        fprintf(p->out, pattern, c->width, c->precision, f64_from_bits(bits));
    return true;
}

/* An unknown conversion, or one past the limit on arguments, is printed as it was written. */
static bool print_format(printer *p, const char *format) {
    for (const char *start; (start = strchr(format, '%')) != NULL;) {
        fwrite(format, 1, start - format, p->out);
        format = start + 1;
        conversion c;
        if (!read_conversion(p, &format, &c))
            return false;
        format += c.letter != '\0';
        if (c.letter == '%')
            fputc('%', p->out);
        else if (!c.letter || !strchr("diouxXcspeEfFgGaA", c.letter) || p->arguments >= MAX_ARGUMENTS)
            fwrite(start, 1, format - start, p->out);
        else if (!print_argument(p, &c))
            return false;
    }
    fputs(format, p->out);
    return true;
}

/* Each call's text goes out in one piece, since other blocks print from other threads. */
static bool print_whole(printer *p, const char *format) {
    char *text = NULL;
    size_t size = 0;
    p->out = open_memstream(&text, &size);
    if (!p->out)
        return grid_stop_for_memory(p->warp->block->grid);
    bool printed = print_format(p, format), is_short = ferror(p->out);
    if ((fclose(p->out) != 0 || is_short || !text) && printed)
        printed = grid_stop_for_memory(p->warp->block->grid);
    if (printed)
        fwrite(text, 1, size, stdout);
    free(text);
    p->warp->block->grid->printed = true;
    return printed;
}

bool print_run(const builtin_call *call, uint64_t *result) {
    *result = UINT64_MAX;
    if (!call->arguments[0])
        return true;
    printer p = {call->warp, call->in, call->lane, .next_argument = call->arguments[1]};
    char *format = read_text(&p, call->arguments[0], SIZE_MAX);
    bool printed = format && print_whole(&p, format);
    free(format);
    *result = p.arguments;
    return printed;
}
