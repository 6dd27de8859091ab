/* All of Cupric's C API.
 *
 * A function that can fail returns a cupric_status, and writes its results through trailing pointers only on
 * success unless it says otherwise. Release, destroy and close functions accept null, and work on any thread
 * and in any order. Getters lend; they and the retain functions need a valid object.
 *
 * The first field of an options struct is its own size, and zero in any other field means the default. Later
 * releases add fields at the end only, and values to the enums. A flag or a field that this release does not
 * know gives CUPRIC_UNSUPPORTED.
 *
 * A child that was forked after its parent first used a device gets CUPRIC_INVALID_STATE from every call that
 * needs the driver. It may still compile, link and release. */
#ifndef CUPRIC_CUPRIC_H
#define CUPRIC_CUPRIC_H

#include <cupric/buffer.h>
#include <cupric/code.h>
#include <cupric/device.h>
#include <cupric/event.h>
#include <cupric/file.h>
#include <cupric/graph.h>
#include <cupric/kernel.h>
#include <cupric/linker.h>
#include <cupric/loader.h>
#include <cupric/memory.h>
#include <cupric/program.h>
#include <cupric/status.h>
#include <cupric/stream.h>

#endif
