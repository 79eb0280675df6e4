/* Prints each argument in brackets, or for $NAME that variable. Then it copies its input, and exits
 * with the number of arguments. */
#include "base/os/environment.h"
#include "base/os/process.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    argv = program_begin(argv);
    for (int i = 1; argv && i < argc; i++)
        printf("[%s]", *argv[i] == '$' ? environment_get(argv[i] + 1) : argv[i]);
    for (int byte; fflush(stdout) == 0 && (byte = getchar()) != EOF;)
        putchar(byte);
    return argc - 1;
}
