/* The device that a command works on: opening it, and naming it at the head of a report. */
#pragma once

#include "cli/cli.h"
#include "cli/json.h"
#include "cli/output.h"

#include <clatch/clatch.h>

struct target {
    clatch_context *context;
    clatch_device *device;
    clatch_stream *stream;
};

/* Context options for the request, with the library's warnings going to standard error. */
clatch_context_options target_options(const struct request *request);

/* On a failure the target is left empty. */
clatch_status target_open(struct target *target, const clatch_context_options *options);

/* Opens the requested device so that no op can fall back from it to the CPU, or gives up. */
struct target target_open_strictly(const struct request *request);

void target_close(struct target *target);

/* Whether the device is Clatch's own CPU backend. */
bool target_is_cpu(const struct target *target);

/* Prints the device's id, name and tier, and the reason for a fallback. */
void target_print(const struct target *target);

/* Begins the root object with the keys that all commands share. `target` may be empty. */
void begin_json_report(const struct request *request, const struct target *target,
                       const char *error);

void write_kernels_that_gave_way(const char *key, const struct target *target);

/* An object with its properties and tiers. */
void write_device(const char *key, clatch_device *device);

/* Why the last target_open failed. */
const char *open_error(void);

enum exit_code exit_code_of(clatch_status status);

/* Reports an error that has no device to name, and ends the program. */
_Noreturn void give_up(const struct request *request, clatch_status status, const char *error);
