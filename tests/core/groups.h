/* The tests of the core, by file. */
#pragma once

#include "core/fixture.h"

/* With libclatch and a real device. */
void add_discovery_tests(Suite *suite);
void add_driver_tests(Suite *suite);
void add_view_tests(Suite *suite);
void add_transfer_tests(Suite *suite);
void add_refusal_tests(Suite *suite);
void add_result_tests(Suite *suite);
void add_size_tests(Suite *suite);
void add_promotion_tests(Suite *suite);
void add_exchange_tests(Suite *suite);
void add_shared_memory_tests(Suite *suite);
void add_stream_tests(Suite *suite);
void add_recording_tests(Suite *suite);
void add_graph_cache_tests(Suite *suite);
void add_binding_tests(Suite *suite);
void add_resizing_tests(Suite *suite);
void add_random_length_tests(Suite *suite);
void add_fusion_tests(Suite *suite);
void add_mixed_fusion_tests(Suite *suite);
void add_kept_cast_tests(Suite *suite);
void add_composed_norm_tests(Suite *suite);
void add_spelled_out_tests(Suite *suite);
void add_llama_tests(Suite *suite);
void add_hazard_tests(Suite *suite);
void add_random_graph_tests(Suite *suite);
void add_random_map_tests(Suite *suite);

/* A case whose tests start with the stub's GPU open, not in strict mode. */
TCase *add_stub_case(Suite *suite, const char *name);

/* With the stub in place of OpenCL. */
void add_selection_tests(Suite *suite);
void add_pool_tests(Suite *suite);
void add_task_tests(Suite *suite);
void add_fallback_tests(Suite *suite);
void add_arena_tests(Suite *suite);
void add_narrowing_tests(Suite *suite);
