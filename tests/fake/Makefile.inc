FAKE_CPPFLAGS = $(TEST_CPPFLAGS) -DTEST_BUILD_DIR='"$(abs_builddir)"' \
	-DTEST_LIBRARY_DIR='"$(abs_builddir)/.libs"' -DTEST_SOURCE_DIR='"$(abs_srcdir)"'
FAKE_MACHINE_LIBS = libfake-machine.la libscratch.la $(TEST_LIBS)
# Without -rpath, libtool would make archives of modules that are not installed.
LINK_FAKE = -module -avoid-version -rpath $(abs_builddir)

check_LTLIBRARIES += fake-driver.la fake-unloadable.la libfake-machine.la libscratch.la
fake_driver_la_SOURCES = tests/fake/dispatch.h tests/fake/driver.c tests/fake/driver.h
fake_driver_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_driver_la_LDFLAGS = $(LINK_FAKE)
fake_driver_la_LIBADD = libbase.la
fake_unloadable_la_SOURCES = tests/fake/unloadable.c
fake_unloadable_la_LDFLAGS = $(LINK_FAKE)
libfake_machine_la_SOURCES = tests/fake/machine.c tests/fake/machine.h
libfake_machine_la_CPPFLAGS = $(FAKE_CPPFLAGS)
libscratch_la_SOURCES = tests/fake/scratch.c tests/fake/scratch.h
libscratch_la_CPPFLAGS = $(FAKE_CPPFLAGS)
if !SYSTEM_WINDOWS
libscratch_la_SOURCES += tests/fake/scratch_posix.c
endif

check_LTLIBRARIES += fake-harmful.la fake-wrapper.la
fake_harmful_la_SOURCES = tests/fake/driver.c tests/fake/harmful.c
fake_harmful_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_harmful_la_LDFLAGS = $(LINK_FAKE) -Wl,-Bsymbolic
fake_harmful_la_LIBADD = libbase.la
fake_wrapper_la_SOURCES = \
	tests/fake/wrapper/commands.c tests/fake/wrapper/commands.h tests/fake/wrapper/devices.c \
	tests/fake/wrapper/entry.c tests/fake/wrapper/kernels.c tests/fake/wrapper/memory.c \
	tests/fake/wrapper/memory.h tests/fake/wrapper/objects.c tests/fake/wrapper/objects.h \
	tests/fake/wrapper/programs.c tests/fake/wrapper/programs.h tests/fake/wrapper/queues.c \
	tests/fake/wrapper/real.c tests/fake/wrapper/real.h tests/fake/wrapper/transfers.c \
	tests/fake/wrapper/kernels.h tests/fake/wrapper/recordings.c tests/fake/wrapper/recordings.h \
	tests/fake/wrapper/wrapper.h
fake_wrapper_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_wrapper_la_LDFLAGS = $(LINK_FAKE)
fake_wrapper_la_LIBADD = libbase.la

# Only .ci/check-subgroups builds this.
EXTRA_LTLIBRARIES += fake-gpus.la
CLEANFILES += fake-gpus.la
EMULATION_FILES = tests/fake/gpus/amd.cl tests/fake/gpus/common.cl tests/fake/gpus/mobile.cl \
	tests/fake/gpus/xmx.cl
EXTRA_DIST += $(EMULATION_FILES)
fake_gpus_la_SOURCES = tests/fake/gpus/driver.c tests/opencl/vendor_gpus.c
fake_gpus_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_gpus_la_LDFLAGS = $(LINK_FAKE) -Wl,--no-as-needed,-l:libOpenCL.so.1
emulating_object = tests/fake/gpus/fake_gpus_la-driver.lo
$(emulating_object): $(EMULATION_FILES)

# Only .ci/check-nvidia-ops builds this.
EXTRA_LTLIBRARIES += fake-nvidia.la
CLEANFILES += fake-nvidia.la
EXTRA_DIST += tests/fake/nvidia/translate.py
fake_nvidia_la_SOURCES = \
	tests/fake/nvidia/copies.c tests/fake/nvidia/driver.c tests/fake/nvidia/instructions.c \
	tests/fake/nvidia/instructions.h tests/fake/nvidia/matrices.c tests/fake/nvidia/programs.c \
	tests/fake/nvidia/programs.h tests/fake/nvidia/threads.c tests/fake/nvidia/threads.h
fake_nvidia_la_CPPFLAGS = $(FAKE_CPPFLAGS)
fake_nvidia_la_LDFLAGS = $(LINK_FAKE)
