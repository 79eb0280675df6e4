#!/usr/bin/env bash
# Usage: install.sh FOLDER PART...
# Installs parts of ONNX Runtime into a folder, unless they are there: its headers ("prefix"), or a
# Python environment with the "oldest" or the "newest" release that is tested, or with PyTorch as the
# "exporter" of models.
set -euo pipefail

if [[ $# -lt 2 ]]; then
    echo "usage: $0 FOLDER prefix|oldest|newest|exporter..." >&2
    exit 2
fi
ci=$(cd "$(dirname "$0")/../../../.ci" && pwd)
mkdir -p "$1"
cd "$1"

# Usage: install_python FOLDER VERSION [PACKAGE...]
install_python() {
    "$ci/install-packages" python3 python3-venv ||
        echo "Going on with what is installed."
    echo "Installing ONNX Runtime $2 and the tests' packages into $PWD/$1"
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "onnxruntime==$2" onnx==1.24.0 \
        huggingface_hub==1.33.0 tokenizers==0.23.2 pytest "${@:3}"
}

for part in "${@:2}"; do
    [[ -e $part/complete ]] && continue
    case $part in
    prefix) "$ci/install-conda" "$PWD/prefix" --no-deps 'onnxruntime-cpp=1.24.2=*cpu' ;;
    oldest) install_python oldest 1.24.4 ;;
    newest) install_python newest 1.32.0 ;;
    exporter) install_python exporter 1.24.4 diffusers onnxscript timm torch transformers ;;
    *) echo "$0: there is no part \"$part\"" >&2 && exit 2 ;;
    esac
    touch "$part/complete"
done
