/* This process and its terminal. */
#pragma once

#include <clatch/status.h>

/* Comes first in main. The standard streams then carry bytes as they are, and text in UTF-8, as do
 * the arguments that it returns. NULL for lack of memory. */
char **program_begin(char **arguments);

/* A forked child has another. */
int process_id(void);

/* Runs a program, found as a shell would, in place of this one. The list ends with NULL. This
 * returns only on failure, with errno set. */
void process_become(char *const *arguments);

/* Has the programs that this one runs load a companion of the library that holds `address`, before
 * their own libraries. CLATCH_ERROR_UNSUPPORTED if the system cannot. */
clatch_status process_preload(const void *address, const char *name);

/* Has the first Ctrl-C call `note`. The second ends the process. */
void call_on_first_interrupt(void (*note)(int signal_number));

/* The width of the terminal that stderr goes to: 0 if it is unknown, and -1 if there is none. */
int terminal_columns(void);
