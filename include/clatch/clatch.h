/* Clatch: tensor ops on any OpenCL driver, and on the CPU when there is none. */
#ifndef CLATCH_CLATCH_H
#define CLATCH_CLATCH_H

#include <clatch/context.h>
#include <clatch/device.h>
#include <clatch/dlpack.h>
#include <clatch/einsum.h>
#include <clatch/fourier.h>
#include <clatch/graph.h>
#include <clatch/group.h>
#include <clatch/image.h>
#include <clatch/kernel.h>
#include <clatch/memory.h>
#include <clatch/ops.h>
#include <clatch/sampling.h>
#include <clatch/status.h>
#include <clatch/stream.h>
#include <clatch/tensor.h>
#include <clatch/training.h>

#endif
