pkgconfig_DATA += src/core/clatch.pc
EXTRA_DIST += src/core/libclatch.map

# Everything but the search for a driver, which tests replace with a backend of their own.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	$(files_src_core_api) $(files_src_core_context) $(files_src_core_graph) \
	$(files_src_core_group) $(files_src_core_interop) $(files_src_core_memory) \
	$(files_src_core_ops) $(files_src_core_stream) $(files_src_core_task) $(files_src_core_tensor)

lib_LTLIBRARIES += libclatch.la
libclatch_la_SOURCES = $(files_src_core_discovery)
libclatch_la_LIBADD = libcore.la libcpu.la libbase.la libclatch-loader.la
libclatch_la_LDFLAGS = $(LINK_SHARED) -version-info 0:0:0 \
	-Wl,--version-script,$(srcdir)/src/core/libclatch.map
EXTRA_libclatch_la_DEPENDENCIES = src/core/libclatch.map
