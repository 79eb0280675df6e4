# These targets download ONNX Runtime and models, so they are not part of `make check`.

install_onnxruntime = $(srcdir)/tests/hosts/onnxruntime/install.sh "$(ONNXRUNTIME_HOST)"

onnxruntime-headers:
	$(AM_V_at)$(install_onnxruntime) prefix

# In a second make, because the headers must be there before anything compiles.
onnxruntime: onnxruntime-headers all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) libclatch-onnxruntime.la

# Usage: $(call test_onnxruntime,RELEASE,PYTEST_ARGUMENTS)
test_onnxruntime = $(install_onnxruntime) $(1) && \
	CLATCH_TEST_LIBRARIES="$(abs_builddir)/.libs" "$(ONNXRUNTIME_HOST)/$(1)/bin/python" -B -m pytest \
	--quiet -p no:cacheprovider $(srcdir)/tests/hosts/onnxruntime $(2)

check-onnxruntime: onnxruntime fake-wrapper.la
	$(AM_V_at)$(call test_onnxruntime,oldest,-m "not slow")
	$(AM_V_at)$(call test_onnxruntime,newest,-m "not slow")

check-onnxruntime-smoke: onnxruntime
	$(AM_V_at)$(call test_onnxruntime,newest,-m smoke)

check-onnxruntime-slow: onnxruntime
	$(AM_V_at)$(call test_onnxruntime,exporter,-m slow)

EXTRA_DIST += \
	tests/hosts/onnxruntime/conftest.py tests/hosts/onnxruntime/install.sh \
	tests/hosts/onnxruntime/random_models.py tests/hosts/onnxruntime/random_steps.py \
	tests/hosts/onnxruntime/sessions.py tests/hosts/onnxruntime/test_chains.py \
	tests/hosts/onnxruntime/test_embeddings.py tests/hosts/onnxruntime/test_fusion.py \
	tests/hosts/onnxruntime/test_halves.py tests/hosts/onnxruntime/test_indices.py \
	tests/hosts/onnxruntime/test_options.py tests/hosts/onnxruntime/test_readers.py \
	tests/hosts/onnxruntime/test_exports.py tests/hosts/onnxruntime/test_nodes.py \
	tests/hosts/onnxruntime/test_operators.py tests/hosts/onnxruntime/test_processes.py \
	tests/hosts/onnxruntime/decoder.py tests/hosts/onnxruntime/test_lengths.py \
	tests/hosts/onnxruntime/test_sessions.py tests/bench/onnx_models.py tests/bench/onnx_networks.py
