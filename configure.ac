AC_PREREQ([2.69])
AC_INIT([Clatch], [0.1.0], [], [clatch])
AC_CONFIG_SRCDIR([include/clatch/clatch.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
m4_syscmd([m4/list-sources.sh])

AC_PROG_CC
AC_PROG_AWK
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

CLATCH_SYSTEM

AC_CHECK_HEADER([CL/cl_icd.h], [],
    [AC_MSG_ERROR([the Khronos OpenCL headers are missing (Debian: opencl-c-headers)])],
    [#define CL_TARGET_OPENCL_VERSION 300])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
# Debian builds Check as an archive. With its one dependency too, test programs run elsewhere.
AC_CHECK_LIB([:libsubunit.a], [subunit_test_start], [CHECK_LIBS=$(echo "$CHECK_LIBS" | sed "s/-lsubunit/-l:libsubunit.a/")])

AM_CONDITIONAL([HOST_X86_64], [test "$host_cpu" = x86_64])

CLATCH_WITH_GGML
CLATCH_WITH_ONNXRUNTIME

AC_ARG_ENABLE([mlir], [AS_HELP_STRING([--disable-mlir], [leave out the runtime library for MLIR])])
AM_CONDITIONAL([ENABLE_MLIR], [test "$enable_mlir" != no && test "$system" != windows])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
