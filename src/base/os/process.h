/* This process and its terminal. */
#pragma once

/* A forked child has another. */
int process_id(void);

/* Runs a program, found as a shell would, in place of this one. The list ends with NULL. This
 * returns only on failure, with errno set. */
void process_become(char *const *arguments);

/* Has the first Ctrl-C call `note`. The second ends the process. */
void call_on_first_interrupt(void (*note)(int signal_number));

/* The width of the terminal that stderr goes to: 0 if it is unknown, and -1 if there is none. */
int terminal_columns(void);
