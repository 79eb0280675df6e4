/* Watches the sub-buffers that the plugin makes. PoCL would forgive their overlapping. */
#pragma once

#include <clatch/tensor.h>

/* Until spy_end, a case fails if two sub-buffers of this tensor's buffer overlap while both exist,
 * and one of them is writable. */
void spy_begin(const clatch_tensor *tensor);

/* Returns the most writable sub-buffers that existed at once. */
int spy_end(void);
