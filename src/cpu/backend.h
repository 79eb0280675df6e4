/* The CPU backend: one device, whose queues finish each task before they return. */
#pragma once

#include <clatch/plugin.h>

const clatch_backend *cpu_backend(void);
