import json
import subprocess
import sys

import numpy as np
import pytest

from magservo_cli import common
from magservo_cli.main import COMMANDS, run
from magservo_core.rig import TWIN_RIG


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists_and_has_help(name, capsys):
    assert run([name, "--help"]) == 0
    assert f"Usage: magservo {name}" in capsys.readouterr().out


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from magservo_cli.main import COMMANDS, run\n"
        "for name in [[], *([name] for name in COMMANDS)]: run([*name, '--help'])\n"
        "print('loaded:', *{'numpy', 'rclpy', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.endswith("loaded:\n")


def test_a_mistyped_command_is_a_usage_error(capsys):
    assert run(["docter"]) == 2
    assert "docter" in capsys.readouterr().err


def test_an_error_is_one_message_with_the_users_text_intact(tmp_path, capsys):
    assert run(["simulate", "-o", str(tmp_path / "a.csv"), "--rig", "[red]:smile:.yaml"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "[red]:smile:.yaml" in line


def test_the_default_rig_is_the_twin():
    assert common.TWIN_RIG == TWIN_RIG


def test_json_output_is_strict(tmp_path):
    common.write_json(tmp_path / "out.json", {"error": np.array([1.5, np.nan]), "n": np.int64(2)})
    assert json.loads((tmp_path / "out.json").read_text()) == {"error": [1.5, None], "n": 2}
