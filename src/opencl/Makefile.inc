# Tests link this too.
noinst_LTLIBRARIES += libplugin.la
libplugin_la_SOURCES = $(files_src_opencl)
libplugin_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/kernels -DSOURCE_ROOT='"$(srcdir)"'

pluginexec_LTLIBRARIES += clatch-opencl.la
clatch_opencl_la_SOURCES =
clatch_opencl_la_LIBADD = libplugin.la libbase.la libclatch-loader.la
clatch_opencl_la_LDFLAGS = $(LINK_MODULE) -Wl,--version-script=$(srcdir)/src/opencl/plugin.map

pluginexec_PROGRAMS += clatch-compile
clatch_compile_SOURCES = src/opencl/helper/main.c
clatch_compile_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/kernels
clatch_compile_LDADD = libplugin.la libbase.la libclatch-loader.la
clatch_compile_LDFLAGS = $(FIND_SIBLINGS)

EXTRA_DIST += $(files_kernels) src/opencl/plugin.map

CLEANFILES += kernel_files.inc
kernel_files.inc: Makefile
	$(AM_V_GEN)printf 'EMBED("%s")\n' $(files_kernels:kernels/%=%) >$@

embedding_object = src/opencl/runtime/libplugin_la-kernel_files.lo
$(embedding_object): kernel_files.inc $(files_kernels) src/base/formulas.h \
	src/backend/complex_math.h
