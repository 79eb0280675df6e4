/* Runs the tests of groups on the teams of one run. */
#include "group/teams.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc != 2 || !teams_open(argv[1])) {
        fprintf(stderr, "usage: check-group cpu|sub-devices|devices|platforms\n");
        return EXIT_FAILURE;
    }
    Suite *suite = suite_create(argv[1]);
    add_split_tests(suite);
    add_share_tests(suite);
    add_copy_tests(suite);
    add_refusal_tests(suite);
    const int status = suite_run_in_process(suite);
    teams_close();
    return status;
}
