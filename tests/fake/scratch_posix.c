/* The part of scratch.h that Windows cannot have. */
#include "fake/scratch.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

size_t scratch_find(const char *pattern, const char **paths, size_t room)
{
    glob_t found = {0};
    glob(scratch_path(pattern), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    for (size_t i = 0; i < count && i < room; i++)
        paths[i] = scratch_format("%s", found.gl_pathv[i]);
    globfree(&found);
    return count;
}

void run_in_processes(int count, bool (*work)(int index))
{
    for (int i = 0; i < count; i++) {
        const pid_t child = fork();
        ck_assert_int_ge(child, 0);
        if (child == 0)
            exit(work(i) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    for (int i = 0; i < count; i++) {
        int status = -1;
        ck_assert_int_gt(wait(&status), 0);
        ck_assert_msg(status == 0, "a process ended with wait status %d", status);
    }
}
