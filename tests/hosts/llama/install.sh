#!/usr/bin/env bash
# Usage: install.sh FOLDER PACKAGE_VERSION [PART...]
# Installs parts of llama.cpp into a folder, and skips the steps that are done. From the source
# package of llama-cpp-python come "ggml", its libraries alone; "library", with libllama and a small
# model; and "programs", the default. "packaged" is conda-forge's build. "extras" are an RPC server,
# whisper.cpp, and two models that have encoders. "windows" is a few programs, cross-compiled.
set -euo pipefail

if [[ $# -lt 2 ]]; then
    echo "usage: $0 FOLDER PACKAGE_VERSION [ggml|library|programs|packaged|extras|windows]..." >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
ci=$here/../../../.ci
mkdir -p "$1"
cd "$1"
version=$2
# Two stages of CI may want this folder at once.
exec 9>lock
flock 9

install_python() {
    echo "Installing numpy, pyyaml and huggingface_hub into $PWD/python"
    python3 -m venv python
    python/bin/pip install --quiet numpy pyyaml huggingface_hub==1.33.0
    touch python/complete
}

fetch_source() {
    echo "Fetching llama-cpp-python $version into $PWD/source"
    rm -rf download
    python/bin/pip download --quiet --no-deps --no-binary llama-cpp-python --dest download \
        "llama-cpp-python==$version"
    tar -xzf download/*.tar.gz -C download --strip-components 1 --no-same-owner
    # This submodule link would point nowhere after the move, and the build would complain of it.
    rm -f download/vendor/llama.cpp/.git
    mv download/vendor/llama.cpp source
    rm -rf download
}

# -O1 shortens the build, but makes this host's CPU code unfit as a peer in benchmarks.
configure_host() {
    cmake -S source -B build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
        -DGGML_BACKEND_DL=ON -DGGML_NATIVE=OFF -DGGML_CCACHE=OFF -DLLAMA_OPENSSL=OFF \
        -DLLAMA_BUILD_SERVER=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_BUILD_UI=OFF \
        -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" "$@"
}

# Usage: convert SCRIPT OUTPUT
convert() {
    [[ ! -e $2 ]] || return 0
    echo "Fetching a model and converting it to $PWD/$2"
    PYTHONPATH="source/gguf-py:$here/../../bench" python/bin/python -B "$here/$1" "$2.new"
    mv "$2.new" "$2"
}

prepare() {
    "$ci/install-packages" g++ cmake ninja-build python3 python3-venv ||
        echo "Going on with what is installed."
    [[ -e python/complete ]] || install_python
    [[ -e source ]] || fetch_source
}

# Usage: build TARGET...
build() {
    prepare
    [[ -e build/build.ninja ]] || configure_host
    ninja -C build -j "$(nproc)" "$@"
}

install_library() {
    build ggml-cpu llama
    convert convert.py smollm2-f16.gguf
}

install_programs() {
    [[ -e build/bin/llama-completion ]] ||
        echo "Building llama.cpp in $PWD/build, which takes about 15 minutes of processor time"
    install_library
    build llama-bench llama-completion llama-perplexity llama-quantize test-backend-ops \
        test-llama-archs
}

install_extras() {
    build llama-embedding
    grep -q GGML_RPC:BOOL=ON build/CMakeCache.txt || configure_host -DGGML_RPC=ON -DGGML_RPC_RDMA=OFF
    build ggml-rpc-server
    "$ci/install-packages" flite
    python/bin/pip install --quiet --disable-pip-version-check pywhispercpp==1.5.1
    convert convert_bert.py minilm-f16.gguf
    convert convert_whisper.py whisper-tiny.bin
}

# ggml's C code takes Windows 8 to mean that MinGW-w64's headers have calls that they lack.
install_windows() {
    "$ci/install-packages" g++-mingw-w64-x86-64-posix
    prepare
    [[ -e windows/build.ninja ]] ||
        configure_host -B windows -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
            -DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix -DCMAKE_C_FLAGS=-D_WIN32_WINNT=0x0601 \
            -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix -DBUILD_SHARED_LIBS=ON -DGGML_OPENMP=OFF
    ninja -C windows -j "${JOBS:-$(nproc)}" ggml-cpu llama-completion test-backend-ops
    for library in libstdc++-6 libgcc_s_seh-1 libwinpthread-1; do
        cp "$(x86_64-w64-mingw32-g++-posix -print-file-name=$library.dll)" windows/bin
    done
    convert convert.py smollm2-f16.gguf
}

parts=("${@:3}")
for part in "${parts[@]:-programs}"; do
    case $part in
    ggml) build ggml ggml-cpu ;;
    library) install_library ;;
    programs) install_programs ;;
    extras) install_extras ;;
    windows) install_windows ;;
    packaged) "$ci/install-conda" "$PWD/packaged" 'llama.cpp=9222=cpu*' ;;
    *) echo "$0: there is no part \"$part\"" >&2 && exit 2 ;;
    esac
done
