/* Tests memory kinds, borrowing, custom kernels and timing on the OpenCL device that
 * CLATCH_TEST_DEVICE selects, by default the best. */
#include "interop/host.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    setenv("CLATCH_TEST_DEVICE", "opencl", false);
    test_device_open();
    host_open();
    printf("Kinds of memory under test:");
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; kind < CLATCH_MEMORY_HOST; kind++)
        printf(" %s%s", clatch_memory_kind_name(kind), can_test(kind) ? "" : " (SKIPPED)");
    printf("\n");
    Suite *suite = suite_create("interop");
    add_memory_tests(suite);
    add_borrowing_tests(suite);
    add_kernel_tests(suite);
    add_timing_tests(suite);
    return suite_run_on_device(suite);
}
