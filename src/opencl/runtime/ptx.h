/* NVIDIA's program binaries, which are PTX text. */
#pragma once

#include <clatch/status.h>

/* Uncovers the instructions that SM90A() hid in comments. It also asks for one group on each
 * multiprocessor, without which setmaxnreg is ignored. The caller frees `*retargeted`.
 * PTX that is too old for these kernels is a CLATCH_ERROR_BUILD. */
clatch_status ptx_retarget_to_sm90a(const char *ptx, char **retargeted);
