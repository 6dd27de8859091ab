/* Telling which major release of CUDA a file belongs to, without loading it. 0 stands for unknown. */
#ifndef CUPRIC_LOADER_SEARCH_RELEASE_H
#define CUPRIC_LOADER_SEARCH_RELEASE_H

#include <limits.h>
#include <stdbool.h>

enum { OLDER_RELEASE = 12, NEWER_RELEASE = 13 };

/* From the soname's number. NVVM's is not a CUDA release, and gives 0. */
int release_in_name(const char *path);

/* Of a folder below site-packages, such as nvidia/cu13/lib. */
int release_of_wheel(const char *folder);

/* Of a toolkit or a conda environment. */
int release_of_prefix(const char *prefix);

typedef struct {
    char root[PATH_MAX]; /* a site-packages folder or a prefix; empty if unknown */
    bool is_site;        /* `root` is a site-packages folder */
    int release;
} installation;

/* Where the NVRTC or NVVM at `path` was installed. */
void installation_of(const char *path, installation *found);

#endif
