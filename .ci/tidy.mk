# Read after the build's Makefile. The target FILE.tidy checks FILE, with the preprocessor flags
# of all programs together.
tidy_flags = $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name)))

%.tidy:
	@clang-tidy --quiet $(TIDY_OPTIONS) $(srcdir)/$* -- \
		-std=c11 -fno-caret-diagnostics $(DEFS) -I. $(tidy_flags)
