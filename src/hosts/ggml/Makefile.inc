# The llama.cpp that `make llama` installs.
LLAMA_PACKAGE_VERSION = 0.3.38
LLAMA_HOST = $(HOSTS_DIR)/llama-$(LLAMA_PACKAGE_VERSION)

pluginexec_LTLIBRARIES += libggml-clatch.la

libggml_clatch_la_SOURCES = $(files_src_hosts_ggml)
libggml_clatch_la_CPPFLAGS = $(AM_CPPFLAGS)
if WITH_GGML
libggml_clatch_la_CPPFLAGS += -DHAVE_GGML_HEADERS \
	-isystem "$(GGML_TREE)/include" -isystem "$(GGML_TREE)/src"
endif
# Unoptimised builds keep the unused helpers of ggml's headers, which call into ggml.
libggml_clatch_la_CFLAGS = $(AM_CFLAGS) -ffunction-sections
libggml_clatch_la_LDFLAGS = $(LINK_MODULE) -Wl,--gc-sections

if SYSTEM_WINDOWS
# ggml would have Windows look for the adapter's libraries in the working folder, and not beside it.
libggml_clatch_la_LIBADD = $(libclatch_la_OBJECTS) $(libclatch_loader_la_OBJECTS) libcore.la \
	libcpu.la libbase.la
else
libggml_clatch_la_LIBADD = libclatch.la libbase.la
pluginexec_LTLIBRARIES += clatch-ggml-preload.la
endif

clatch_ggml_preload_la_SOURCES = src/hosts/ggml/preload/main.c
clatch_ggml_preload_la_LDFLAGS = $(LINK_MODULE) -Wl,--gc-sections
clatch_ggml_preload_la_LIBADD = libbase.la
