pkginclude_HEADERS += include/clatch/cl_entry_points.h include/clatch/loader.h
pkgconfig_DATA += src/loader/clatch-loader.pc
EXTRA_DIST += src/loader/libclatch-loader.map

lib_LTLIBRARIES += libclatch-loader.la
libclatch_loader_la_SOURCES = $(files_src_loader)
libclatch_loader_la_LIBADD = libbase.la
libclatch_loader_la_LDFLAGS = $(LINK_SHARED) -version-info 0:0:0 \
	-Wl,--version-script,$(srcdir)/src/loader/libclatch-loader.map
EXTRA_libclatch_loader_la_DEPENDENCIES = src/loader/libclatch-loader.map

pluginexec_PROGRAMS = clatch-probe
clatch_probe_SOURCES = src/loader/probe/main.c
clatch_probe_LDADD = libclatch-loader.la libbase.la
clatch_probe_LDFLAGS = $(FIND_SIBLINGS)
