# These targets download and build llama.cpp, so they are not part of `make check`.

llama_bin = $(LLAMA_HOST)/build/bin
LLAMA_PROMPT = Explain in two sentences why the sky is blue.

llama-host:
	$(AM_V_at)$(srcdir)/tests/hosts/llama/install.sh "$(LLAMA_HOST)" $(LLAMA_PACKAGE_VERSION)

# In a second make, because the host's headers must be there before anything compiles.
llama-programs: llama-host all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) libggml-clatch.la llama-logits

llama_completion = CLATCH_DEVICE="$${CLATCH_DEVICE:-opencl}" \
	GGML_BACKEND_PATH="$(abs_builddir)/.libs/libggml-clatch.so" "$(llama_bin)/llama-completion"

llama: llama-programs
	$(AM_V_at)$(llama_completion) --list-devices
	$(AM_V_at)$(llama_completion) --model "$(LLAMA_HOST)/smollm2-f16.gguf" --n-gpu-layers 99 \
		--ctx-size 512 --n-predict 64 --temp 0 --single-turn --prompt "$(LLAMA_PROMPT)" </dev/null

check-llama: llama-programs
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) ggml-test-graphs ggml-other-version.so
	$(AM_V_at)$(srcdir)/tests/hosts/llama/check.sh "$(LLAMA_HOST)" $(LLAMA_CHECKS)

LLAMA_HOST_CPPFLAGS = \
	-isystem "$(LLAMA_HOST)/source/include" -isystem "$(LLAMA_HOST)/source/ggml/include"
llama_compile = $(CC) $(AM_CPPFLAGS) $(LLAMA_HOST_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) \
	$(LDFLAGS) -L"$(llama_bin)" -Wl,-rpath,'$$ORIGIN' -Wl,-rpath,"$(llama_bin)" -o $@

llama-logits: tests/bench/llama_logits.c
	$(AM_V_CC)$(llama_compile) $< -lllama -lggml -lggml-base $(LIBS)

ggml-test-graphs: tests/hosts/llama/test_graphs.c
	$(AM_V_CC)$(llama_compile) $(CHECK_CFLAGS) $< -lggml -lggml-base $(CHECK_LIBS)

ggml-other-version.so: tests/hosts/llama/other_version.c
	$(AM_V_CC)$(llama_compile) -shared -fPIC $<

CLEANFILES += llama-logits ggml-test-graphs ggml-other-version.so

EXTRA_DIST += \
	tests/bench/llama_bench.py tests/bench/llama_gguf.py tests/bench/llama_logits.c \
	tests/bench/llama_shapes.py tests/hosts/llama/check.sh tests/hosts/llama/convert.py \
	tests/hosts/llama/install.sh tests/hosts/llama/other_version.c tests/hosts/llama/prose.txt \
	tests/hosts/llama/test_graphs.c
