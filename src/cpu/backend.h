/* The CPU backend: one device, whose queues finish each task before they return. */
#ifndef CLATCH_CPU_BACKEND_H
#define CLATCH_CPU_BACKEND_H

#include <clatch/plugin.h>

const clatch_backend *cpu_backend(void);

#endif
