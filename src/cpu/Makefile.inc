noinst_LTLIBRARIES += libcpu.la
libcpu_la_SOURCES = \
	src/cpu/backend.c src/cpu/backend.h src/cpu/machine.c src/cpu/machine.h
