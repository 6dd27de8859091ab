/* The vendor libraries that the search knows. */
#ifndef CUPRIC_LOADER_CATALOGUE_H
#define CUPRIC_LOADER_CATALOGUE_H

#define DRIVER_REMEDY "Install the driver, or set CUPRIC_DEVICE=cpu to run without a GPU."

typedef struct {
    const char *soname;
    const char *wheel_folder; /* below site-packages; null for a library that only the system provides */
} library_release;

typedef struct {
    const char *name, *title;
    const char *variable; /* when set, names the one file to use */
    const char *remedy;
    library_release releases[2]; /* newest first */
} search_target;

/* Null for an unknown name. */
const search_target *catalogue_find(const char *name);

#endif
