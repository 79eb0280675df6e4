# Read after the build's Makefile. The target FILE.tidy checks FILE, with the preprocessor flags
# of all programs together.
tidy_flags = $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name)))

# Check's and OpenCL's headers are this machine's.
windows_flags = --target=x86_64-w64-mingw32 -include base/os/windows/iso_c.h \
	-isystem /usr/share/mingw-w64/include -idirafter /usr/include
src/base/os/windows/%.tidy tests/windows/%.tidy: tidy_flags += $(windows_flags)

%.tidy:
	@clang-tidy --quiet $(TIDY_OPTIONS) $(srcdir)/$* -- \
		-std=c11 -fno-caret-diagnostics $(DEFS) -I. $(tidy_flags)
