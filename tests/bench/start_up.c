/* What the probe adds to a search for drivers. Each search is the first of a new process. */
#include "base/os/clocks.h"

#include <clatch/loader.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 101,
    WAYS = 3,
};

static void search(const clatch_loader_options *options, double *milliseconds)
{
    if (fork() == 0) {
        clatch_loader *loader;
        const int64_t start = clock_nanoseconds();
        const clatch_status status = clatch_loader_create(options, &loader);
        *milliseconds = (double)(clock_nanoseconds() - start) / 1e6;
        _exit(status != CLATCH_OK || clatch_loader_platform_count(loader) == 0);
    }
    int status;
    if (wait(&status) < 0 || status != 0) {
        fputs("The search found no device. Try `clatch info`.\n", stderr);
        exit(EXIT_FAILURE);
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    static const char *const names[WAYS] = {"without the probe", "with a remembered verdict",
                                            "with no cache"};
    const clatch_loader_options ways[WAYS] = {{sizeof *ways, NULL, NULL, -1},
                                              {sizeof *ways, NULL, NULL, 10},
                                              {sizeof *ways, NULL, "/dev/null", 10}};
    double(*times)[ROUNDS] =
        mmap(NULL, WAYS * sizeof *times, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (times == MAP_FAILED)
        return EXIT_FAILURE;
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++)
            search(&ways[way], &times[way][round]);
    for (int way = 0; way < WAYS; way++) {
        qsort(times[way], ROUNDS, sizeof(double), compare);
        printf("%-26s %7.2f ms, %+7.2f ms\n", names[way], times[way][ROUNDS / 2],
               times[way][ROUNDS / 2] - times[0][ROUNDS / 2]);
    }
    return EXIT_SUCCESS;
}
