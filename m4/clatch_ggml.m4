# CLATCH_WITH_GGML: the --with-ggml option. Sets GGML_TREE and the conditional WITH_GGML.
AC_DEFUN([CLATCH_WITH_GGML], [
AC_ARG_WITH([ggml],
    [AS_HELP_STRING([--with-ggml=SOURCE_TREE],
        [build the ggml backend against the headers in a source tree of llama.cpp or ggml])],
    [], [with_ggml=no])
AS_IF([test "$with_ggml" = yes],
    [AC_MSG_ERROR([--with-ggml needs a source tree of llama.cpp or ggml, as in --with-ggml=DIR])])

AS_IF([test "$with_ggml" != no], [
    AC_MSG_CHECKING([for ggml in $with_ggml])
    GGML_TREE=
    for ggml_candidate in "$with_ggml" "$with_ggml/ggml"; do
        AS_IF([test -f "$ggml_candidate/src/ggml-backend-impl.h"],
            [GGML_TREE=$(cd "$ggml_candidate" && pwd)])
    done
    AS_IF([test -z "$GGML_TREE"], [AC_MSG_ERROR(
        [$with_ggml is not a source tree of llama.cpp or ggml: it has no ggml-backend-impl.h])])

    ggml_major=$(sed -n 's/^set(GGML_VERSION_MAJOR \(.*\))/\1/p' "$GGML_TREE/CMakeLists.txt")
    ggml_minor=$(sed -n 's/^set(GGML_VERSION_MINOR \(.*\))/\1/p' "$GGML_TREE/CMakeLists.txt")
    ggml_oldest=$(sed -n 's/^.define OLDEST_GGML_MINOR //p' "$srcdir/src/hosts/ggml/host.c")
    ggml_newest=$(sed -n 's/^.define NEWEST_GGML_MAJOR //p' "$srcdir/src/hosts/ggml/host.c")
    ggml_version=${ggml_major:-unknown}${ggml_minor:+.$ggml_minor}
    AC_MSG_RESULT([version $ggml_version])
    AS_IF([test -z "$ggml_major" || test -z "$ggml_minor"],
            [ggml_advice="use an unmodified llama.cpp"],
        [test "$ggml_major" -gt "$ggml_newest"],
            [ggml_advice="update Clatch, or use an older llama.cpp"],
        [test "$ggml_major" = 0 && test "$ggml_minor" -lt "$ggml_oldest"],
            [ggml_advice="update llama.cpp"],
        [ggml_advice=])
    AS_IF([test -n "$ggml_advice"], [AC_MSG_ERROR(
        [$with_ggml holds ggml version $ggml_version; the adapter needs 0.$ggml_oldest to $ggml_newest.x: $ggml_advice])])
])
AC_SUBST([GGML_TREE])
AM_CONDITIONAL([WITH_GGML], [test "$with_ggml" != no])
])
