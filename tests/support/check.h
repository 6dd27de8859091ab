/* Assertions for the C tests. A test is a program: 0 is a pass, 1 a failure. */
#ifndef CUPRIC_TESTS_CHECK_H
#define CUPRIC_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL_TEST(...)                                                                                  \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), \
     exit(1))

#define CHECK(condition) ((condition) ? (void)0 : FAIL_TEST("%s is false", #condition))

#define CHECK_EQUAL(actual, expected)                                                       \
    do {                                                                                    \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);         \
        if (actual_ != expected_)                                                           \
            FAIL_TEST("%s is %lld, not %s (%lld)", #actual, actual_, #expected, expected_); \
    } while (0)

#define CHECK_CONTAINS(text, part) \
    (strstr(text, part) ? (void)0 : FAIL_TEST("\"%s\" is not in \"%s\"", part, text))

/* For calls that return a cupric_status. */
#define CHECK_OK(call) ((call) == CUPRIC_OK ? (void)0 : FAIL_TEST("%s: %s", #call, cupric_error_message()))

#define CHECK_FAILS(call, status, part)               \
    do {                                              \
        CHECK_EQUAL(call, status);                    \
        CHECK_CONTAINS(cupric_error_message(), part); \
    } while (0)

#endif
