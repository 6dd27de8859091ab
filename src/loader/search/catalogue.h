/* What the search can find, and where each kind of installation keeps it. */
#ifndef CUPRIC_LOADER_SEARCH_CATALOGUE_H
#define CUPRIC_LOADER_SEARCH_CATALOGUE_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Conda keeps CUDA's headers and archives below TOOLKIT_TARGET. Debian keeps cuDNN's headers below MULTIARCH.
 */
#if defined(__x86_64__)
#define TOOLKIT_TARGET "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#elif defined(__aarch64__)
#define TOOLKIT_TARGET "targets/sbsa-linux"
#define MULTIARCH "aarch64-linux-gnu"
#else
#define TOOLKIT_TARGET "targets/*-linux"
#define MULTIARCH "*-linux-gnu"
#endif

#define DRIVER_REMEDY "Install the driver, or set CUPRIC_DEVICE=cpu to run without a GPU."

/* clang-format off */
#define CATALOGUE_KINDS(X) \
    X(ITEM_LIBRARY, "library") X(ITEM_HEADER, "header") X(ITEM_BINARY, "binary") \
    X(ITEM_STATIC, "static library") X(ITEM_BITCODE, "bitcode library")
/* clang-format on */

#define KIND_ID(id, noun) id,
typedef enum { CATALOGUE_KINDS(KIND_ID) ITEM_KIND_COUNT } item_kind;
#undef KIND_ID

typedef enum { SHIPS_ALONE, SHIPS_WITH_TOOLKIT, SHIPS_WITH_DRIVER } item_shipping;

/* Each list is in order of preference and ends with a null, so it holds one fewer than its size. */
typedef struct {
    item_kind kind;
    const char *name;
    item_shipping shipping;
    const char *files[3];
    const char *wheels[3];       /* folders below site-packages */
    const char *folders[5];      /* below a prefix such as a toolkit; read with catalogue_folders */
    const char *prefix_variable; /* names this product's own prefix, as CUDNN_PATH does */
    const char *system[4];       /* folders, or patterns for them, that distributions use */

    /* For libraries only. */
    const char *needs[9];      /* loaded first, because a wheel is on nobody's library path */
    const char *optional_need; /* likewise, but only some of its functions need this one */
    bool prefers_own_symbols;  /* it exports the same names as another library */
    bool has_nvrtc_builtins;   /* libnvrtc-builtins lies beside it, and is loaded with it */
    const char *title;         /* for messages, in place of the name */
    const char *variable;      /* when set, names the one file to use */
    const char *remedy;
    const char *package, *older_package; /* what pip installs for CUDA 13 and for CUDA 12 */
} catalogue_item;

/* Fails with the names that there are. */
cupric_status catalogue_find(item_kind kind, const char *name, const catalogue_item **item);

const char *const *catalogue_folders(const catalogue_item *item);

/* Null past the last row. */
CUPRIC_PRIVATE const catalogue_item *cupric__catalogue_row(size_t index);

#endif
