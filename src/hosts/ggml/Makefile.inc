# The llama.cpp that `make llama` installs. Without --with-ggml, the adapter is built against it.
LLAMA_PACKAGE_VERSION = 0.3.38
LLAMA_HOST = $(HOSTS_DIR)/llama-$(LLAMA_PACKAGE_VERSION)

if WITH_GGML
pluginexec_LTLIBRARIES += libggml-clatch.la
ggml_tree = $(GGML_TREE)
else
EXTRA_LTLIBRARIES += libggml-clatch.la
CLEANFILES += libggml-clatch.la
ggml_tree = $(LLAMA_HOST)/source/ggml
ggml_shared = -rpath $(pluginexecdir)
endif

libggml_clatch_la_SOURCES = $(files_src_hosts_ggml)
libggml_clatch_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-isystem "$(ggml_tree)/include" -isystem "$(ggml_tree)/src"
# Unoptimised builds keep the unused helpers of ggml's headers, which call into ggml.
libggml_clatch_la_CFLAGS = $(AM_CFLAGS) -ffunction-sections
libggml_clatch_la_LDFLAGS = $(LINK_MODULE) -Wl,--gc-sections $(ggml_shared)
libggml_clatch_la_LIBADD = libclatch.la libbase.la
