pluginexec_LTLIBRARIES += libclatch-onnxruntime.la

libclatch_onnxruntime_la_SOURCES = $(files_src_hosts_onnxruntime)
libclatch_onnxruntime_la_CPPFLAGS = $(AM_CPPFLAGS)
if WITH_ONNXRUNTIME
libclatch_onnxruntime_la_CPPFLAGS += -DHAVE_ONNXRUNTIME_HEADERS -isystem "$(ONNXRUNTIME_HEADERS)"
endif
libclatch_onnxruntime_la_LDFLAGS = $(LINK_MODULE)
libclatch_onnxruntime_la_LIBADD = libclatch.la libbase.la
