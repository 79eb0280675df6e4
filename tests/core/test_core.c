/* Tests the core on the device that CLATCH_TEST_DEVICE selects. */
#include "core/groups.h"

#include <stdlib.h>

int main(void)
{
    /* PoCL then offers two devices of one name. */
    setenv("POCL_DEVICES", "pthread pthread", 1);
    clatch_context_release(test_context_open(selector_under_test()));
    /* The debug log is how tests see what a graph was fused into. */
    setenv("CLATCH_LOG", "debug", 1);
    Suite *suite = suite_create("core");
    add_transfer_tests(suite);
    add_exchange_tests(suite);
    add_stream_tests(suite);
    add_fusion_tests(suite);
    add_mixed_fusion_tests(suite);
    add_kept_cast_tests(suite);
    add_spelled_out_tests(suite);
    add_llama_tests(suite);
    add_binding_tests(suite);
    add_random_length_tests(suite);
    if (strcmp(selector_under_test(), "cpu") != 0) {
        add_driver_tests(suite);
        return suite_run_in_process(suite);
    }
    /* The rest would only compile more kernels to show what no backend has a part in. */
    add_discovery_tests(suite);
    add_view_tests(suite);
    add_refusal_tests(suite);
    add_result_tests(suite);
    add_size_tests(suite);
    add_promotion_tests(suite);
    add_shared_memory_tests(suite);
    add_composed_norm_tests(suite);
    add_recording_tests(suite);
    add_graph_cache_tests(suite);
    add_resizing_tests(suite);
    add_hazard_tests(suite);
    add_random_graph_tests(suite);
    add_random_map_tests(suite);
    return suite_run_in_process(suite);
}
