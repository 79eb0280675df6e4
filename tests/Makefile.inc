SLOW_TESTS =

if HAVE_CHECK
include tests/support/Makefile.inc
include tests/loader/Makefile.inc
include tests/core/Makefile.inc
include tests/ops/Makefile.inc
include tests/faults/Makefile.inc
include tests/opencl/Makefile.inc
include tests/interop/Makefile.inc
include tests/cli/Makefile.inc
include tests/group/Makefile.inc
include tests/windows/Makefile.inc
endif

# The exhaustive tests, which together take as long as all of `make check`. 77 is a skip.
check-slow: $(SLOW_TESTS:=.run)
%.run: % all $(check_PROGRAMS) $(check_LTLIBRARIES)
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) $(abspath $<) >$*.log 2>&1; \
	case $$? in 0) echo "PASS: $*" ;; 77) echo "SKIP: $*" ;; *) cat $*.log; echo "FAIL: $*"; exit 1 ;; esac
CLEANFILES += $(SLOW_TESTS:=.log)

.PHONY: check-huge check-platforms check-slow check-soak clean-test-cache
include tests/hosts/Makefile.inc
include tests/bench/Makefile.inc
include tests/fuzz/Makefile.inc
EXTRA_DIST += tests/android tests/abi/clatch.abi tests/install/examples.py tests/install/surroundings.c
