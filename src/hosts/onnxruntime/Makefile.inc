# The host that `make onnxruntime` installs. Without --with-onnxruntime, it gives the headers.
ONNXRUNTIME_HOST = $(HOSTS_DIR)/onnxruntime

if WITH_ONNXRUNTIME
pluginexec_LTLIBRARIES += libclatch-onnxruntime.la
onnxruntime_headers = $(ONNXRUNTIME_HEADERS)
else
EXTRA_LTLIBRARIES += libclatch-onnxruntime.la
CLEANFILES += libclatch-onnxruntime.la
onnxruntime_headers = $(ONNXRUNTIME_HOST)/prefix/include/onnxruntime/core/session
onnxruntime_shared = -rpath $(pluginexecdir)
endif

libclatch_onnxruntime_la_SOURCES = $(files_src_hosts_onnxruntime)
libclatch_onnxruntime_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-isystem "$(onnxruntime_headers)"
libclatch_onnxruntime_la_LDFLAGS = $(LINK_MODULE) $(onnxruntime_shared)
libclatch_onnxruntime_la_LIBADD = libclatch.la libbase.la
