pkginclude_HEADERS += include/clatch/cl_entry_points.h include/clatch/loader.h
pkgconfig_DATA += src/loader/clatch-loader.pc
EXTRA_DIST += src/loader/libclatch-loader.map

lib_LTLIBRARIES += libclatch-loader.la
libclatch_loader_la_SOURCES = \
	src/loader/api.c src/loader/candidates.c src/loader/candidates.h src/loader/error_names.c \
	src/loader/findings.c src/loader/findings.h src/loader/host_state.c src/loader/host_state.h \
	src/loader/library.c src/loader/library.h src/loader/platform.c src/loader/platform.h \
	src/loader/probe/helper.c src/loader/probe/helper.h src/loader/probe/probe.c \
	src/loader/probe/probe.h src/loader/probe/report.h src/loader/probe/verdicts.c \
	src/loader/probe/verdicts.h src/loader/query.c src/loader/query.h src/loader/registry.c \
	src/loader/registry.h src/loader/search.c
libclatch_loader_la_LIBADD = libbase.la
libclatch_loader_la_LDFLAGS = $(LINK_SHARED) -version-info 0:0:0 \
	-Wl,--version-script,$(srcdir)/src/loader/libclatch-loader.map
EXTRA_libclatch_loader_la_DEPENDENCIES = src/loader/libclatch-loader.map

pluginexec_PROGRAMS = clatch-probe
clatch_probe_SOURCES = src/loader/probe/main.c
clatch_probe_LDADD = libclatch-loader.la
clatch_probe_LDFLAGS = $(FIND_SIBLINGS)
