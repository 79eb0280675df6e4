bin_PROGRAMS += clatch
clatch_SOURCES = src/cli/main.c $(files_src_cli)
clatch_LDADD = libclatch.la libbase.la
clatch_LDFLAGS = -Wl,-rpath,'$$ORIGIN/$(call path_between,$(bindir),$(libdir))'
dist_man1_MANS = src/cli/clatch.1
