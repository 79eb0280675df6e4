/* The device that a command works on: opening it, and naming it at the head of a report. */
#ifndef CLATCH_CLI_TARGET_H
#define CLATCH_CLI_TARGET_H

#include "cli/cli.h"
#include "cli/json.h"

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

/* Opens the requested device so that no op can fall back from it to the CPU. Reports a failure,
 * and leaves the target empty then. */
enum exit_code target_open_strictly(struct target *target, const struct request *request);

void target_close(struct target *target);

/* Whether the device is Clatch's own CPU backend. */
bool target_is_cpu(const struct target *target);

/* The name of the highest kernel tier in use, or NULL if the device has no tiers. */
const char *target_tier(const struct target *target);

/* Prints the device's id, name and tier, and the reason for a fallback. */
void target_print(const struct target *target);

/* Begins the root object with the keys that all commands share. `target` may be empty. */
struct json begin_json_report(const struct request *request, const struct target *target,
                              const char *error);

/* Why the last target_open failed. The caller frees it. */
char *open_error(void);

enum exit_code exit_code_of(clatch_status status);

/* Reports that the command cannot go on, because target_open failed. */
enum exit_code report_failure(const struct request *request, clatch_status status);

#endif
