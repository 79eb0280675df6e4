STORAGE_TESTS = tests/opencl/disk-cache tests/opencl/tuning-file
check_PROGRAMS += $(STORAGE_TESTS)
TESTS += $(STORAGE_TESTS)
EXTRA_DIST += tests/opencl/tuning-v1.txt

tests_opencl_disk_cache_SOURCES = tests/opencl/test_disk_cache.c src/opencl/runtime/disk_cache.c
tests_opencl_disk_cache_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_disk_cache_LDADD = libscratch.la libbase.la $(TEST_LIBS)

tests_opencl_tuning_file_SOURCES = tests/opencl/test_tuning_file.c src/opencl/runtime/tuning_file.c
tests_opencl_tuning_file_CPPFLAGS = $(FAKE_CPPFLAGS)
tests_opencl_tuning_file_LDADD = libscratch.la libbase.la $(TEST_LIBS)
