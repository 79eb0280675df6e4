noinst_LTLIBRARIES += libbase.la
libbase_la_SOURCES = $(files_src_base) $(files_src_backend)

if SYSTEM_LINUX
libbase_la_SOURCES += $(files_src_base_os_posix) $(files_src_base_os_linux)
endif
if SYSTEM_ANDROID
libbase_la_SOURCES += $(files_src_base_os_posix) $(files_src_base_os_android)
endif
if SYSTEM_WINDOWS
libbase_la_SOURCES += $(files_src_base_os_windows) src/base/os/posix/trees.c
endif
