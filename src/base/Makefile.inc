noinst_LTLIBRARIES += libbase.la
libbase_la_SOURCES = $(files_src_base) $(files_src_backend)
