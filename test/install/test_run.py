"""What ./run says on a machine that cannot host the set-up."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[2] / "run"
BASICS = ["bash", "cksum", "dirname", "flock", "mkdir", "readlink", "realpath"]


@pytest.fixture
def refusal(tmp_path):
    """Run on a PATH of the basics and some one-line programs, and return the one message."""

    def refusal(programs, **variables):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name in BASICS:
            (folder / name).symlink_to(shutil.which(name))
        for name, line in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{line}\n")
            (folder / name).chmod(0o755)
        variables = {"PATH": folder, "MAGSERVO_ENV": tmp_path, "PYTHON": sys.executable} | variables
        result = subprocess.run([RUN, "demo"], env=variables, capture_output=True, text=True)
        assert result.returncode == 1
        assert not list(tmp_path.glob("*/venv"))
        [message] = result.stderr.splitlines()
        return message

    return refusal


def test_a_missing_compiler_gets_one_message(refusal):
    message = refusal({"make": ""})
    assert "c++ cmake" in message
    assert "apt install" in message


def test_an_unsupported_platform_gets_one_message(refusal):
    message = refusal({"c++": "", "cmake": "", "make": "", "uname": "echo riscv64"})
    assert "riscv64" in message
    assert "pip install" in message


def test_a_missing_python_gets_one_message(refusal):
    assert "python9 was not found" in refusal({}, PYTHON="python9")
