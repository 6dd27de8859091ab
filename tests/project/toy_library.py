"""A made-up library's header and description, for the tests of the importer and the generator."""

import sys

from tests.support import ROOT

HEADER = """
#include <stddef.h>
#define TOY_BASE 0x10
#define TOY_FLAG (TOY_BASE << 1)
#define TOY_NONE ((toyHandle)1)
#define TOY_TEXT "prose"
#define toyOpen toyOpen_v2
typedef enum toyResult_enum { TOY_OK, TOY_BAD = TOY_BASE + 1, TOY_WORSE } toyResult;
typedef struct toy_st *toyHandle;
typedef unsigned long long toyId;
typedef void (*toyCallback)(void *data);
typedef struct toyInfo_st {
    _Alignas(16) char name[TOY_BASE / 2];
    union { int number; float real; };
    struct { toyId *ids; size_t count; } list;
} toyInfo;
toyResult toyOpen(toyHandle *handle, const toyInfo *info);
toyResult toyNames(int count, const char *const *names);
toyResult toyUnwanted(void);
"""
DESCRIPTION = """\
library toy header=toy.h prefix=TOY_ status=toyResult style=tuple

function toyResult toyNames(int count, const char *const *names: count=count) python=names
function toyResult toyOpen(toyHandle *handle: out, const toyInfo *info)

const TOY_BASE 16
const TOY_FLAG 32
const TOY_NONE 1 toyHandle

enum toyResult tag=toyResult_enum
    TOY_OK 0
    TOY_BAD 17
    TOY_WORSE 18
handle struct toy_st *toyHandle
scalar unsigned long long toyId
callback void (*toyCallback)(void *data)
union toyInfo_st__1 anonymous
    int number
    float real
struct toyInfo_st__list anonymous
    toyId *ids: count=count
    size_t count
struct toyInfo_st
    char name[8]: align=16
    toyInfo_st__1
    toyInfo_st__list list
alias toyInfo_st toyInfo
"""


def tool(name, *arguments):
    return [sys.executable, "-B", ROOT / "tools" / name, *arguments]
