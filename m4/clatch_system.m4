# CLATCH_SYSTEM: sets $system and its conditional, finds its libraries, and says how it names files.
AC_DEFUN([CLATCH_SYSTEM], [
AS_CASE([$host_os], [mingw*], [system=windows], [*android*], [system=android], [system=linux])
AM_CONDITIONAL([SYSTEM_ANDROID], [test "$system" = android])
AM_CONDITIONAL([SYSTEM_LINUX], [test "$system" = linux])
AM_CONDITIONAL([SYSTEM_WINDOWS], [test "$system" = windows])

AS_IF([test "$system" = windows], [
    library_prefix= library_suffix=.dll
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
