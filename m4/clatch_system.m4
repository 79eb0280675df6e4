# CLATCH_SYSTEM: sets $system and its conditional, finds its libraries, and says how it names files.
AC_DEFUN([CLATCH_SYSTEM], [
AS_CASE([$host_os], [mingw*], [system=windows], [*android*], [system=android], [system=linux])
AM_CONDITIONAL([SYSTEM_ANDROID], [test "$system" = android])
AM_CONDITIONAL([SYSTEM_LINUX], [test "$system" = linux])
AM_CONDITIONAL([SYSTEM_WINDOWS], [test "$system" = windows])

AS_IF([test "$system" = windows], [
    library_prefix= library_suffix=.dll
    # With the compiler's own libraries linked in, all that is needed comes with Windows. Only
    # libtool knows -Wc, so it must stay out of configure's own tests.
    AC_CONFIG_COMMANDS_PRE([test "$system" != windows || LIBS="$LIBS -Wc,-static -lcfgmgr32"])
], [
    library_prefix=lib library_suffix=.so
    AC_SEARCH_LIBS([dlopen], [dl])
    AC_SEARCH_LIBS([pthread_create], [pthread])
    AC_SEARCH_LIBS([exp], [m])
])
AC_DEFINE_UNQUOTED([LIBRARY_PREFIX], ["$library_prefix"], [Begins the names of hosts' libraries.])
AC_DEFINE_UNQUOTED([LIBRARY_SUFFIX], ["$library_suffix"], [Ends the names of shared libraries.])
AC_DEFINE_UNQUOTED([PROGRAM_SUFFIX], ["$EXEEXT"], [Ends the names of programs.])
])
