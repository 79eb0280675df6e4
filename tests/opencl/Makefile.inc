STORAGE_TESTS = tests/opencl/disk-cache tests/opencl/tuning-file
check_PROGRAMS += $(STORAGE_TESTS)
TESTS += $(STORAGE_TESTS)
EXTRA_DIST += tests/opencl/tuning-v1.txt

tests_opencl_disk_cache_SOURCES = tests/opencl/test_disk_cache.c src/opencl/runtime/disk_cache.c
tests_opencl_disk_cache_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_disk_cache_LDADD = libscratch.la $(TEST_LIBS)

tests_opencl_tuning_file_SOURCES = tests/opencl/test_tuning_file.c src/opencl/runtime/tuning_file.c
tests_opencl_tuning_file_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_tuning_file_LDADD = libscratch.la $(TEST_LIBS)

check_PROGRAMS += tests/opencl/ptx
TESTS += tests/opencl/ptx
tests_opencl_ptx_SOURCES = tests/opencl/test_ptx.c src/opencl/runtime/ptx.c \
	src/opencl/runtime/ptx_chain.c
tests_opencl_ptx_CPPFLAGS = $(TEST_CPPFLAGS)
tests_opencl_ptx_LDADD = $(TEST_LIBS)

PLUGIN_TESTS = tests/opencl/fallback tests/opencl/plugin
check_PROGRAMS += $(PLUGIN_TESTS)
TESTS += $(PLUGIN_TESTS) tests/opencl/linkage.sh
EXTRA_DIST += tests/opencl/assemble_for_nvidia.sh tests/opencl/compile_for_gpu.sh \
	tests/opencl/first_run.sh tests/opencl/linkage.sh

TARGET_TESTS = tests/opencl/family tests/opencl/nvidia-choices tests/opencl/trials \
	tests/opencl/vendor-choices
check_PROGRAMS += $(TARGET_TESTS)
TESTS += $(TARGET_TESTS)

tests_opencl_family_SOURCES = tests/opencl/test_family.c
tests_opencl_family_CPPFLAGS = $(TEST_CPPFLAGS)
tests_opencl_family_LDADD = libplugin.la libclatch-loader.la $(TEST_LIBS)

POSING_FILES = tests/opencl/model_tasks.c tests/opencl/model_tasks.h tests/opencl/posing.c \
	tests/opencl/posing.h tests/opencl/vendor_gpus.c tests/opencl/vendor_gpus.h
POSING_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/kernels
LINK_POSING = -Wl,--wrap=build_program,--wrap=trial_run,--wrap=race
POSING_LIBS = libplugin.la libbase.la libclatch-loader.la

tests_opencl_nvidia_choices_SOURCES = tests/opencl/nvidia_choices.c $(POSING_FILES)
tests_opencl_nvidia_choices_CPPFLAGS = $(POSING_CPPFLAGS)
tests_opencl_nvidia_choices_LDFLAGS = $(LINK_POSING)
tests_opencl_nvidia_choices_LDADD = $(POSING_LIBS)

tests_opencl_vendor_choices_SOURCES = tests/opencl/vendor_choices.c $(POSING_FILES)
tests_opencl_vendor_choices_CPPFLAGS = $(POSING_CPPFLAGS)
tests_opencl_vendor_choices_LDFLAGS = $(LINK_POSING)
tests_opencl_vendor_choices_LDADD = $(POSING_LIBS)

check_PROGRAMS += tests/opencl/race-choices
TESTS += tests/opencl/race-choices
tests_opencl_race_choices_SOURCES = tests/opencl/race_choices.c $(POSING_FILES)
tests_opencl_race_choices_CPPFLAGS = $(POSING_CPPFLAGS)
tests_opencl_race_choices_LDFLAGS = $(LINK_POSING)
tests_opencl_race_choices_LDADD = $(POSING_LIBS)

tests_opencl_trials_SOURCES = tests/opencl/test_trials.c
tests_opencl_trials_CPPFLAGS = $(TEST_CPPFLAGS) -I$(srcdir)/kernels
tests_opencl_trials_LDADD = libplugin.la libclatch-loader.la $(TEST_LIBS)

# For .ci/check-rusticl.
check_PROGRAMS += tests/opencl/private-memory
tests_opencl_private_memory_SOURCES = tests/opencl/private_memory.c
tests_opencl_private_memory_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/kernels
tests_opencl_private_memory_LDADD = libplugin.la libbase.la libclatch-loader.la

check_LTLIBRARIES += test-guest.la
test_guest_la_SOURCES = tests/opencl/guest.c tests/opencl/guest.h
test_guest_la_CPPFLAGS = $(FAKE_CPPFLAGS)
test_guest_la_LDFLAGS = $(LINK_FAKE)
test_guest_la_LIBADD = libclatch.la

tests_opencl_fallback_SOURCES = tests/opencl/test_fallback.c tests/opencl/guest_runner.c
tests_opencl_fallback_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_fallback_LDADD = $(FAKE_MACHINE_LIBS)

tests_opencl_plugin_SOURCES = tests/opencl/test_plugin.c tests/opencl/guest_runner.c
tests_opencl_plugin_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_plugin_LDADD = libscratch.la $(TEST_LIBS)
