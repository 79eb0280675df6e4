# Where make targets install the real hosts that they run.
HOSTS_DIR = $${CLATCH_HOSTS_DIR:-$${XDG_CACHE_HOME:-$$HOME/.cache}/clatch-hosts}

include src/hosts/example/Makefile.inc
include src/hosts/ggml/Makefile.inc
include src/hosts/mlir/Makefile.inc
include src/hosts/onnxruntime/Makefile.inc
include src/hosts/python/Makefile.inc
