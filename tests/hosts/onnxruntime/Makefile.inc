# These targets download ONNX Runtime and models, so they are not part of `make check`.

ONNXRUNTIME_HOST = $(HOSTS_DIR)/onnxruntime
install_onnxruntime = $(srcdir)/tests/hosts/onnxruntime/install.sh "$(ONNXRUNTIME_HOST)"

# Usage: $(call test_onnxruntime,RELEASE,PYTEST_ARGUMENTS)
test_onnxruntime = $(install_onnxruntime) $(1) && \
	CLATCH_TEST_LIBRARIES="$(abs_builddir)/.libs" "$(ONNXRUNTIME_HOST)/$(1)/bin/python" -B -m pytest \
	--quiet -p no:cacheprovider $(srcdir)/tests/hosts/onnxruntime $(2)

check-onnxruntime-abi:
	$(AM_V_at)$(install_onnxruntime) prefix && \
	CC="$(CC)" $(srcdir)/tests/hosts/onnxruntime/compare_abi.py "$(ONNXRUNTIME_HOST)/prefix"

check-onnxruntime: all check-onnxruntime-abi fake-wrapper.la
	$(AM_V_at)$(call test_onnxruntime,oldest,-m "not slow")
	$(AM_V_at)$(call test_onnxruntime,newest,-m "not slow")

check-onnxruntime-smoke: all check-onnxruntime-abi
	$(AM_V_at)$(call test_onnxruntime,newest,-m smoke)

check-onnxruntime-slow: all
	$(AM_V_at)$(call test_onnxruntime,exporter,-m slow)

# Expanded by make, so that it names the files that are there when a tarball is made.
EXTRA_DIST += tests/hosts/onnxruntime/install.sh \
	$(wildcard $(srcdir)/tests/hosts/onnxruntime/*.py $(srcdir)/tests/bench/onnx_*.py)
