/* The parameters of narrow_groups.cl. Both the plugin and the kernel compile this file. */
#ifndef CLATCH_KERNEL_NARROW_GROUPS_PARAMS_H
#define CLATCH_KERNEL_NARROW_GROUPS_PARAMS_H

typedef struct {
    /* Of all images, and of one row. */
    int64_t runs, row_runs;
    uint32_t filters, slabs, group_filters, row_stride, row_dilation;
    /* Each pair is for the rows and then the columns. */
    uint32_t size[2], outputs[2], padding[2];
} narrow_groups_params;

#endif
