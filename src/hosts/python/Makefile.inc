# pip builds the package, through build_hook.py. These flags are for clang-tidy.
PYTHON_HOST_CPPFLAGS = \
	-isystem "$$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')"

EXTRA_DIST += pyproject.toml docs/python.md src/hosts/python/build_hook.py \
	src/hosts/python/clatch src/hosts/python/native tests/hosts/python docs/pytorch.md \
	tests/hosts/torch
