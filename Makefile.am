ACLOCAL_AMFLAGS = -I m4

# Only src/base/os and the tests see more than ISO C. That includes its allocating string functions
# (TR 24731-2).
AM_CPPFLAGS = -D__STDC_WANT_LIB_EXT2__ -I$(srcdir)/include -I$(srcdir)/src
SYSTEM_CPPFLAGS = -D_GNU_SOURCE
src/base/os/%.lo src/base/os/%.o tests/%.lo tests/%.o: AM_CPPFLAGS += $(SYSTEM_CPPFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR) -fvisibility=hidden

if SYSTEM_WINDOWS
AM_CPPFLAGS += -include base/os/windows/iso_c.h
# GCC spills wide vectors to a stack that it does not align for them.
AM_CFLAGS += -Wa,-muse-unaligned-vector-move
LINK_SHARED = -no-undefined -bindir $(bindir)
# Windows looks for a program's libraries beside it.
pluginexecdir = $(bindir)
else
# Libraries find each other beside themselves, and stay mapped after dlclose, because drivers and
# worker threads may still point into them.
FIND_SIBLINGS = -Wl,-rpath,'$$ORIGIN' -Wl,-rpath,'$$ORIGIN/..'
LINK_SHARED = -no-undefined -Wl,-z,defs -Wl,-z,nodelete $(FIND_SIBLINGS)
# Named so that automake installs, and relinks, these after the libraries they need.
pluginexecdir = $(pkglibdir)
endif
LINK_MODULE = $(LINK_SHARED) -module -avoid-version

# Installed files name each other by relative paths, so that the prefix can be moved.
path_between = $(shell realpath --canonicalize-missing --no-symlinks --relative-to="$(1)" "$(2)")

pkgconfigdir = $(libdir)/pkgconfig

pkginclude_HEADERS = \
	include/clatch/attention.h include/clatch/clatch.h include/clatch/context.h \
	include/clatch/device.h include/clatch/dlpack.h include/clatch/einsum.h \
	include/clatch/elementwise.h include/clatch/experts.h include/clatch/fourier.h \
	include/clatch/graph.h include/clatch/group.h include/clatch/image.h include/clatch/kernel.h \
	include/clatch/matrices.h include/clatch/memory.h include/clatch/op_list.h \
	include/clatch/opencl.h include/clatch/ops.h include/clatch/plugin.h \
	include/clatch/products.h include/clatch/random.h include/clatch/recurrence.h \
	include/clatch/reduce.h include/clatch/sampling.h include/clatch/selection.h \
	include/clatch/status.h include/clatch/stream.h include/clatch/task.h include/clatch/training.h \
	include/clatch/tensor.h

lib_LTLIBRARIES =
pluginexec_LTLIBRARIES =
noinst_LTLIBRARIES =
EXTRA_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
pkgconfig_DATA =
TESTS =
CLEANFILES = $(pkgconfig_DATA)
EXTRA_DIST = $(pkgconfig_DATA:=.in) README.md CHANGELOG.md LICENSE \
	docs .ci m4/list-sources.sh pyproject.toml quickstart

%.pc: %.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@version[@]|$(VERSION)|' \
		-e 's|@to_libdir[@]|$(call path_between,$(pkgconfigdir),$(libdir))|' \
		-e 's|@to_includedir[@]|$(call path_between,$(pkgconfigdir),$(includedir))|' $< >$@

$(srcdir)/sources.am: FORCE
	@$(srcdir)/m4/list-sources.sh

.PHONY: FORCE

include sources.am
include src/base/Makefile.inc
include src/loader/Makefile.inc
include src/cpu/Makefile.inc
include src/core/Makefile.inc
include src/opencl/Makefile.inc
include src/cli/Makefile.inc
include src/hosts/Makefile.inc
include tests/Makefile.inc
