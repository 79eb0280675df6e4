/* The text of every file in kernels/, embedded at build time. */
#ifndef CLATCH_OPENCL_SOURCES_H
#define CLATCH_OPENCL_SOURCES_H

/* `path` begins below kernels/. NULL if there is no such file. */
const char *kernel_source(const char *path);

#endif
