/* The helper program: opens libraries in a child, in place of the host, and reports how that went.
 * It runs no driver code itself, so it always ends on time. */
#include "base/error.h"
#include "base/os/helper.h"
#include "base/os/libraries.h"
#include "base/os/process.h"
#include "base/os/sandbox.h"
#include "loader/probe/report.h"

#include <clatch/loader.h>

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct progress {
    int harmless_count;
    bool is_done;
    size_t files_bytes;
    char files[MAX_REPORT_BYTES - 64];
};

static void note_file(void *user_data, const char *path)
{
    struct progress *progress = user_data;
    const size_t bytes = strlen(path) + 1;
    if (bytes > sizeof progress->files - progress->files_bytes)
        return;
    memcpy(progress->files + progress->files_bytes, path, bytes);
    progress->files_bytes += bytes;
}

static void open_libraries(void *shared, char **names)
{
    struct progress *progress = shared;
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.probe_seconds = -1;
    for (char **name = names; *name; name++) {
        clatch_loader *loader = NULL;
        options.library = *name;
        clatch_loader_create(&options, &loader);
        clatch_loader_release(loader);
        progress->harmless_count += name[1] != NULL;
    }
    library_list_loaded(note_file, progress);
    for (char **name = names; *name; name++)
        library_list_places(*name, note_file, progress);
    progress->is_done = true;
    _Exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    argv = program_begin(argv);
    const long long milliseconds = argv && argc > 2 ? strtoll(argv[1], NULL, 10) : 0;
    if (milliseconds <= 0 || milliseconds > INT_MAX) {
        fputs(PROBE_NAME " is run by Clatch's loader. Try `clatch info`.\n", stderr);
        return 2;
    }
    close_inherited_files();
    void *shared;
    const enum sandbox_end end = sandbox_run(
        &(struct sandbox){open_libraries, argv + 2, sizeof(struct progress), (int)milliseconds},
        &shared);
    if (end == SANDBOX_NOT_STARTED)
        return EXIT_FAILURE;
    const struct progress *progress = shared;
    printf("%d%c", progress->is_done ? argc - 2 : progress->harmless_count, 0);
    if (progress->is_done)
        fwrite(progress->files, 1, progress->files_bytes, stdout);
    else if (end == SANDBOX_TIMED_OUT)
        printf("it did not answer within %.1f s (see CLATCH_PROBE_SECONDS)%c",
               (double)milliseconds / 1000, 0);
    else
        printf("%s%c", error_message(), 0);
    putchar(0);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
