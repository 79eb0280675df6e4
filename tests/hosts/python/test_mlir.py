"""The package's runtime under an unmodified mlir-runner."""

import os
import shutil
import subprocess
from pathlib import Path

import clatch.mlir
from conftest import missing

TESTS = Path(__file__).parents[1] / "mlir"
PRINTING = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"


def test_a_program_runs_on_the_packaged_runtime(tmp_path):
    vendors = os.environ.get("SPIRV_VENDORS")
    if not (vendors and shutil.which("mlir-runner-22")):
        missing("MLIR 22, or a folder of drivers with SPIR-V in SPIRV_VENDORS,")
    sources = [TESTS / f"programs/{name}.mlir" for name in ("common", "matmul")]
    tallies = subprocess.check_output(
        ["mlir-runner-22", "--entry-point-result=void"]
        + [f"--shared-libs={path}" for path in (clatch.mlir.library_path(), PRINTING)],
        input=subprocess.check_output([TESTS / "lower.sh", *sources]),
        env=os.environ | {"OCL_ICD_VENDORS": vendors, "POCL_CACHE_DIR": str(tmp_path)},
        cwd=tmp_path,
    )
    assert tallies.split() == [b"480", b"0", b"0", b"0"]
