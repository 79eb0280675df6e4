if ENABLE_MLIR
pluginexec_LTLIBRARIES += libclatch-mlir.la
pkginclude_HEADERS += include/clatch/mlir.h
endif

libclatch_mlir_la_SOURCES = $(files_src_hosts_mlir)
# No module to libtool, because compiled programs link it.
libclatch_mlir_la_LDFLAGS = $(LINK_SHARED) -avoid-version
libclatch_mlir_la_LIBADD = libclatch.la libbase.la libclatch-loader.la
