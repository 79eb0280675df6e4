/* This process and its terminal. */
#pragma once

/* A forked child has another. */
int process_id(void);

/* Has the first Ctrl-C call `note`. The second ends the process. */
void call_on_first_interrupt(void (*note)(int signal_number));

/* The width of the terminal that stderr goes to: 0 if it is unknown, and -1 if there is none. */
int terminal_columns(void);
