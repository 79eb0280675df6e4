# These targets download and build llama.cpp, so they are not part of `make check`.

llama_bin = $(LLAMA_HOST)/build/bin
LLAMA_PROMPT = Explain in two sentences why the sky is blue.

# The same adapter binary is also tested in conda-forge's llama.cpp, which has ggml 0.12, and with
# the ggml 0.20 of an older source package.
llama_packaged = $(LLAMA_HOST)/packaged
LLAMA_OLDER_PACKAGE_VERSION = 0.3.35
llama_older = $(HOSTS_DIR)/llama-$(LLAMA_OLDER_PACKAGE_VERSION)

llama_install = $(srcdir)/tests/hosts/llama/install.sh

llama-ggml:
	$(AM_V_at)$(llama_install) "$(LLAMA_HOST)" $(LLAMA_PACKAGE_VERSION) ggml

llama-host:
	$(AM_V_at)$(llama_install) "$(LLAMA_HOST)" $(LLAMA_PACKAGE_VERSION) programs

# In a second make, because the host's headers must be there before anything compiles.
llama-programs: llama-host all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) llama-logits

llama_completion = ./clatch run --device "$${CLATCH_DEVICE:-opencl}" -- \
	"$(llama_bin)/llama-completion"

llama: llama-programs
	$(AM_V_at)$(llama_completion) --list-devices
	$(AM_V_at)$(llama_completion) --model "$(LLAMA_HOST)/smollm2-f16.gguf" --n-gpu-layers 99 \
		--ctx-size 512 --n-predict 64 --temp 0 --single-turn --prompt "$(LLAMA_PROMPT)" </dev/null

llama-smoke-programs: all
	$(AM_V_at)$(llama_install) "$(LLAMA_HOST)" $(LLAMA_PACKAGE_VERSION) ggml packaged
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) ggml-tests ggml-tests-packaged llama-logits-packaged

# The tests' environment would move the host's folder and drop the caller's choice of device.
llama_check = host="$(LLAMA_HOST)" older="$(llama_older)" device="$$CLATCH_DEVICE"; \
	$(AM_TESTS_ENVIRONMENT) \
	CLATCH_DEVICE="$$device" OLDER_HOST="$$older" $(srcdir)/tests/hosts/llama/check.sh "$$host"

check-llama-smoke: llama-smoke-programs
	$(AM_V_at)$(llama_check) smoke

check-llama: llama-smoke-programs
	$(AM_V_at)$(llama_install) "$(llama_older)" $(LLAMA_OLDER_PACKAGE_VERSION) ggml
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) llama-programs ggml-tests-older ggml-other-version.so \
		fake-wrapper.la
	$(AM_V_at)$(llama_install) "$(LLAMA_HOST)" $(LLAMA_PACKAGE_VERSION) extras
	$(AM_V_at)$(llama_check) $(LLAMA_CHECKS)

LLAMA_HOST_CPPFLAGS = \
	-isystem "$(LLAMA_HOST)/source/include" -isystem "$(LLAMA_HOST)/source/ggml/include" \
	-isystem "$(LLAMA_HOST)/source/ggml/src"
# Usage: $(call llama_compile,LIBRARY_FOLDER)
llama_compile = $(CC) $(AM_CPPFLAGS) $(SYSTEM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) \
	-L"$(1)" -Wl,-rpath,'$$ORIGIN' -Wl,-rpath,"$(1)" -o $@
llama_compile_newest = $(call llama_compile,$(llama_bin)) $(LLAMA_HOST_CPPFLAGS)
llama_compile_packaged = $(call llama_compile,$(llama_packaged)/lib) -DHOST_IS_GGML_1=0 \
	-isystem "$(llama_packaged)/include"
llama_compile_older = $(call llama_compile,$(llama_older)/build/bin) -DHOST_IS_GGML_1=0 \
	-isystem "$(llama_older)/source/ggml/include"

llama_logits_inputs = $< -lllama -lggml -lggml-base $(LIBS)

llama-logits: tests/bench/llama_logits.c
	$(AM_V_CC)$(llama_compile_newest) $(llama_logits_inputs)

llama-logits-packaged: tests/bench/llama_logits.c
	$(AM_V_CC)$(llama_compile_packaged) $(llama_logits_inputs)

ggml_test_sources = \
	tests/hosts/llama/fixture.c tests/hosts/llama/fixture.h tests/hosts/llama/test_graphs.c \
	tests/hosts/llama/test_hosts.c tests/hosts/llama/test_nodes.c \
	tests/hosts/llama/test_placement.c tests/hosts/llama/test_transfers.c
ggml_test_inputs = $(CHECK_CFLAGS) $(filter %.c,$^) -lggml -lggml-base $(CHECK_LIBS) $(LIBS)

ggml-tests: $(ggml_test_sources)
	$(AM_V_CC)$(llama_compile_newest) $(ggml_test_inputs)

ggml-tests-packaged: $(ggml_test_sources)
	$(AM_V_CC)$(llama_compile_packaged) $(ggml_test_inputs)

ggml-tests-older: $(ggml_test_sources)
	$(AM_V_CC)$(llama_compile_older) $(ggml_test_inputs)

ggml-other-version.so: tests/hosts/llama/other_version.c
	$(AM_V_CC)$(llama_compile_newest) -shared -fPIC $<

CLEANFILES += llama-logits llama-logits-packaged ggml-tests ggml-tests-packaged ggml-tests-older \
	ggml-other-version.so

EXTRA_DIST += \
	tests/bench/llama_bench.py tests/bench/llama_gguf.py tests/bench/llama_logits.c \
	tests/bench/llama_families.py tests/bench/llama_shapes.py \
	tests/hosts/llama/check.sh tests/hosts/llama/compare_abi.py tests/hosts/llama/compare_peaks.py \
	tests/hosts/llama/compare_embeddings.py tests/hosts/llama/compare_whisper.py \
	tests/hosts/llama/convert.py tests/hosts/llama/convert_bert.py \
	tests/hosts/llama/convert_whisper.py tests/hosts/llama/over_rpc.sh \
	tests/hosts/llama/count_splits.c tests/hosts/llama/formats.sh tests/hosts/llama/splits.sh \
	tests/hosts/llama/install.sh tests/hosts/llama/other_version.c tests/hosts/llama/prose.txt \
	$(ggml_test_sources)
