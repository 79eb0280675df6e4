/* check-ops [GROUP...] tests the ops on the device that CLATCH_TEST_DEVICE selects.
 * check-ops --list names the groups. */
#include "ops/groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*add_tests)(Suite *suite);
} groups[] = {
    {"elementwise", add_elementwise_tests},
    {"values", add_value_tests},
    {"casts", add_cast_tests},
    {"complex", add_complex_tests},
    {"moves", add_move_tests},
    {"reduce", add_reduce_tests},
    {"sums", add_sum_tests},
    {"top_k", add_top_k_tests},
    {"pad", add_pad_tests},
    {"folds", add_fold_tests},
    {"composites", add_composite_tests},
    {"resize", add_resize_tests},
    {"matrices", add_matrix_tests},
    {"combine", add_combine_tests},
    {"selection", add_selection_tests},
    {"draws", add_draw_tests},
    {"cells", add_cell_tests},
    {"sampling", add_sampling_tests},
    {"misfits", add_misfit_tests},
    {"rows", add_row_tests},
    {"gemm", add_gemm_tests},
    {"quantised", add_quantised_product_tests},
    {"experts", add_experts_tests},
    {"route", add_route_tests},
    {"recurrence", add_recurrence_tests},
    {"attention", add_attention_tests},
    {"gradients", add_gradient_tests},
    {"trained_attention", add_trained_attention_tests},
    {"image_gradients", add_image_gradient_tests},
    {"images", add_image_tests},
    {"ranges", add_range_tests},
    {"fused", add_fused_tests},
    {"chains", add_chain_tests},
    {"answers", add_known_answer_tests},
};

static bool add_groups(Suite *suite, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (strcmp(name, "all") == 0 || strcmp(name, groups[i].name) == 0) {
            groups[i].add_tests(suite);
            found = true;
        }
    return found;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < COUNT_OF(groups); i++)
            puts(groups[i].name);
        return EXIT_SUCCESS;
    }
    test_device_open();
    Suite *suite = suite_create("ops");
    if (argc == 1)
        add_groups(suite, "all");
    for (int i = 1; i < argc; i++)
        if (!add_groups(suite, argv[i])) {
            printf("There is no group \"%s\"; --list names them.\n", argv[i]);
            return EXIT_FAILURE;
        }
    return suite_run_on_device(suite);
}
