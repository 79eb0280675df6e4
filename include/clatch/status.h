/* Statuses, messages and the conventions that all of Clatch's headers share.
 *
 * - A call that can fail returns a status. When it refuses its arguments, it changes nothing.
 * - Getters cannot fail: given NULL or an index past the end, they return 0 or NULL.
 * - A handle that a call gives through its last argument is the caller's to release. Devices, and
 *   all that getters return, belong to the object that they came from.
 * - A struct that begins with its size may grow, and the others never do. Start an options struct
 *   from its CLATCH_*_INIT macro, or pass NULL for the defaults. Enums only grow.
 * - Ranks, axes and arities are int. Other lists have a size_t count, just before them.
 * - Release functions accept NULL. Objects may be released in any order, and while work that
 *   uses them is in flight.
 * - Every object may be used from several threads at once, unless its header says otherwise. */
#ifndef CLATCH_STATUS_H
#define CLATCH_STATUS_H

#include <stddef.h>
#include <stdint.h>

/* The version of these headers. */
#define CLATCH_VERSION_MAJOR 0
#define CLATCH_VERSION_MINOR 1
#define CLATCH_VERSION_PATCH 0

/* Marks what the libraries export. */
#ifdef _WIN32
#define CLATCH_VISIBLE __declspec(dllexport)
#else
#define CLATCH_VISIBLE __attribute__((visibility("default")))
#endif
#ifdef __cplusplus
#define CLATCH_API extern "C" CLATCH_VISIBLE
#else
#define CLATCH_API CLATCH_VISIBLE
#endif

/* What a call that can fail returns. clatch_last_error has the details. */
typedef enum clatch_status {
    CLATCH_OK = 0,
    /* A pointer, shape, type or option is wrong. */
    CLATCH_ERROR_INVALID_ARGUMENT = 1,
    /* The request is meaningful, but this version or this device cannot do it. */
    CLATCH_ERROR_UNSUPPORTED = 2,
    /* The host or the device has no room. Later calls can succeed. */
    CLATCH_ERROR_OUT_OF_MEMORY = 3,
    /* No device answers to the selector. */
    CLATCH_ERROR_NO_DEVICE = 4,
    /* The driver could not compile a kernel. */
    CLATCH_ERROR_BUILD = 5,
    /* The driver or the device failed. Results of work in flight are lost. */
    CLATCH_ERROR_DEVICE = 6,
    /* A file could not be read or written. */
    CLATCH_ERROR_IO = 7,
} clatch_status;

/* From the most to the least urgent. */
typedef enum clatch_log_level {
    CLATCH_LOG_ERROR = 0,
    CLATCH_LOG_WARNING = 1,
    CLATCH_LOG_INFO = 2,
    CLATCH_LOG_DEBUG = 3,
} clatch_log_level;

/* Receives one line, without its newline, on any thread. It must not call into Clatch. */
typedef void (*clatch_log_fn)(void *user_data, clatch_log_level level, const char *message);

/* One step of the search for a driver: a library, a platform, a device or the plugin. It lasts as
 * long as the context or loader that searched. */
typedef struct clatch_search_step {
    size_t size;
    const char *subject;
    /* What was found, or why nothing was. */
    const char *outcome;
    int32_t succeeded;
} clatch_search_step;

/* The version of the library that is loaded, such as "0.1.0". */
CLATCH_API const char *clatch_version(void);

/* A few words for a status, such as "out of memory". */
CLATCH_API const char *clatch_status_name(clatch_status status);

/* The call and the cause of this thread's last failure. It lasts until the thread's next call. */
CLATCH_API const char *clatch_last_error(void);

#endif
