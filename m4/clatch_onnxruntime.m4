# CLATCH_WITH_ONNXRUNTIME: the --with-onnxruntime option. Sets ONNXRUNTIME_HEADERS and the
# conditional WITH_ONNXRUNTIME.
AC_DEFUN([CLATCH_WITH_ONNXRUNTIME], [
AC_ARG_WITH([onnxruntime],
    [AS_HELP_STRING([--with-onnxruntime=PREFIX],
        [build the execution provider against the headers of ONNX Runtime 1.24 or later in PREFIX])],
    [], [with_onnxruntime=no])
AS_IF([test "$with_onnxruntime" = yes],
    [AC_MSG_ERROR([--with-onnxruntime needs a prefix, as in --with-onnxruntime=DIR])])

AS_IF([test "$with_onnxruntime" != no], [
    AC_MSG_CHECKING([for ONNX Runtime in $with_onnxruntime])
    ONNXRUNTIME_HEADERS=
    for ort_folder in include include/onnxruntime include/onnxruntime/core/session; do
        AS_IF([test -f "$with_onnxruntime/$ort_folder/onnxruntime_c_api.h"],
            [ONNXRUNTIME_HEADERS=$(cd "$with_onnxruntime/$ort_folder" && pwd)])
    done
    AS_IF([test -z "$ONNXRUNTIME_HEADERS"],
        [AC_MSG_ERROR([$with_onnxruntime/include has no onnxruntime_c_api.h])])

    ort_minor=$(sed -n 's/^.define ORT_API_VERSION //p' "$ONNXRUNTIME_HEADERS/onnxruntime_c_api.h")
    AC_MSG_RESULT([version 1.$ort_minor])
    AS_IF([test "$ort_minor" -ge 24], [], [AC_MSG_ERROR(
        [$with_onnxruntime holds ONNX Runtime 1.$ort_minor; the provider needs 1.24 or later])])
])
AC_SUBST([ONNXRUNTIME_HEADERS])
AM_CONDITIONAL([WITH_ONNXRUNTIME], [test "$with_onnxruntime" != no])
])
