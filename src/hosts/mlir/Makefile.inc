if ENABLE_MLIR
pluginexec_LTLIBRARIES += libclatch-mlir.la
pkginclude_HEADERS += include/clatch/mlir.h
endif

libclatch_mlir_la_SOURCES = \
	src/hosts/mlir/engine.c src/hosts/mlir/engine.h \
	src/hosts/mlir/failure.c src/hosts/mlir/failure.h \
	src/hosts/mlir/imex.c \
	src/hosts/mlir/launch.c src/hosts/mlir/launch.h \
	src/hosts/mlir/memory.c src/hosts/mlir/memory.h \
	src/hosts/mlir/mgpu.c \
	src/hosts/mlir/module.c src/hosts/mlir/module.h \
	src/hosts/mlir/regions.c src/hosts/mlir/regions.h \
	src/hosts/mlir/spirv.c src/hosts/mlir/spirv.h \
	src/hosts/mlir/wait.c src/hosts/mlir/wait.h
libclatch_mlir_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include
# No module to libtool, because compiled programs link it.
libclatch_mlir_la_LDFLAGS = $(LINK_SHARED) -avoid-version
libclatch_mlir_la_LIBADD = libclatch.la libclatch-loader.la
