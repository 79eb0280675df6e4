EXTRA_DIST += \
	tests/fuzz/cache_entry.c tests/fuzz/fuzz.h tests/fuzz/selector.c tests/fuzz/spirv.c \
	tests/fuzz/tuning_file.c tests/fuzz/verdicts.c
