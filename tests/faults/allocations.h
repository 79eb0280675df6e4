/* Fails the allocations, and the starts of threads, that Clatch's own libraries ask for. A program
 * that links this replaces those functions of libc with ones that pass every other call on. */
#pragma once

#include "fake/wrapper/wrapper.h"

extern struct fault allocations;

/* Notes where Clatch's libraries are. Those that are not loaded yet are left alone. */
void allocations_watch(void);
