noinst_LTLIBRARIES += libbase.la
libbase_la_SOURCES = \
	src/base/clock.h src/base/companion.c src/base/companion.h src/base/dtype.c src/base/dtype.h \
	src/base/environment.c src/base/environment.h src/base/error.c src/base/error.h \
	src/base/formulas.h src/base/half.h src/base/hash.h src/base/libraries.c \
	src/base/libraries.h src/base/numbers.h src/base/options.c \
	src/base/options.h src/base/private_files.c src/base/private_files.h src/base/task.h \
	src/base/thread.h src/base/typed_text.c src/base/typed_text.h
