"""The shim's compilation and its place in the cache."""

import os
import subprocess
import sys

import pytest
from clatch.torch import _build


@pytest.mark.parametrize(
    ("root_mode", "folder_mode", "is_used"),
    [(0o700, 0o700, True), (0o1777, 0o755, True), (0o777, 0o700, False), (0o700, 0o770, False)],
)
def test_only_a_private_folder_is_used(tmp_path, monkeypatch, root_mode, folder_mode, is_used):
    monkeypatch.setenv("CLATCH_CACHE_DIR", f" {tmp_path} ")
    (folder := tmp_path / "torch").mkdir()
    folder.chmod(folder_mode)
    tmp_path.chmod(root_mode)
    assert _build._private_folder() == (folder if is_used else None)


@pytest.mark.parametrize(
    ("compiler", "message"),
    [("no-such-compiler", "apt-get install g++"), ("false", "cannot compile")],
)
def test_a_compiler_that_fails_is_an_import_error(tmp_path, compiler, message):
    environment = os.environ | {"CXX": compiler, "CLATCH_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", "import clatch.torch"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and "ImportError" in result.stderr and message in result.stderr
    assert not any((tmp_path / "torch").iterdir())
