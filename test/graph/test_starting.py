"""The ways of starting the graph: the launch file, `magservo demo` and `magservo up`."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from magservo_cli.main import run
from magservo_core import envelope, graph
from magservo_core.rig import TWIN_RIG, load_rig
from magservo_core.scratch import scratch_twin

MAGSERVO = [sys.executable, "-c", "from magservo_cli.main import main; main()"]
LAB = Path(__file__).parents[2] / "config" / "lab.yaml"


def living(group):
    """The processes of a group, but for those that only wait to be reaped."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
            found += [path.parent.name] if int(its_group) == group and state != "Z" else []
    return found


@contextmanager
def started(command):
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def assert_reached(output):
    found = re.search(r"reached after \d+ frames: true error ([\d.]+) mm, ([\d.]+)°", output)
    assert found, output
    assert float(found[1]) < 0.5
    assert float(found[2]) < 0.75


def test_the_demo_runs_without_ros(capsys):
    assert run(["demo", "--in-process"]) == 0
    assert_reached(capsys.readouterr().out)


@pytest.mark.usefixtures("own_domain")
def test_the_demo_drives_five_processes_and_leaves_none_behind():
    with started([*MAGSERVO, "demo"]) as demo:
        lines = [demo.stdout.readline(), demo.stdout.readline()]
        assert len(living(demo.pid)) == 1 + 5, lines
        assert_reached(demo.communicate(timeout=180)[0])
        assert demo.returncode == 0
        assert living(demo.pid) == []


@pytest.mark.usefixtures("own_domain")
def test_up_waits_for_clients_and_leaves_nothing_behind_even_if_it_is_killed():
    from magservo_control.ros.robot import connect

    with scratch_twin() as rig, started([*MAGSERVO, "up", "--rig", rig]) as up:
        with connect(rig, 60) as robot:
            assert robot.frames(1).shape == (1, 16, 3)
        up.kill()
        deadline = time.monotonic() + 60
        while living(up.pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert living(up.pid) == []


@pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros and the ros2 command are not installed; they come with a full ROS 2",
)
@pytest.mark.usefixtures("own_domain")
def test_the_launch_file_runs_the_demo_and_exits():
    with started(["ros2", "launch", "magservo_control", "servo.launch.py", "demo:=true"]) as launch:
        assert_reached(launch.communicate(timeout=180)[0])
        assert launch.returncode == 0
        assert living(launch.pid) == []


def test_what_the_launch_file_imports_needs_only_the_standard_library():
    packages = Path(graph.__file__).parents[1]
    command = [sys.executable, "-S", "-I", "-c"]
    script = "import sys; sys.path.append(sys.argv[1]); import magservo_core.graph"
    assert subprocess.run([*command, script, packages], check=False).returncode == 0


@pytest.mark.parametrize("path", [TWIN_RIG, LAB], ids=["twin", "real"])
def test_the_launch_file_and_the_nodes_agree_on_a_rig_and_only_a_twin_gets_a_twin(path):
    rig = load_rig(path)
    assert graph.identify(yaml.safe_load(path.read_bytes())) == (rig.name, rig.simulated)
    names = {process.name for process in graph.processes(path, rig.simulated)}
    assert names - {"twin"} == {"sensor", "model", "controller", "driver"}
    assert ("twin" in names) == (path == TWIN_RIG)


def test_the_template_of_a_real_rig_can_move_nothing_as_it_stands():
    assert load_rig(LAB).arm.address is None
    assert envelope.missing(load_rig(LAB)) == ["workspace", "board.surface", "tool.radius"]


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        (
            {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"},
            {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        ),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, {"ROS_LOCALHOST_ONLY": "1"}),
        ({"MAGSERVO_DISCOVERY": "network"}, {}),
    ],
)
def test_discovery_stays_on_loopback_unless_asked_otherwise(environment, expected):
    assert graph.discovery_environment(environment) == expected


@pytest.mark.usefixtures("own_domain")
def test_starting_ros_confines_discovery(monkeypatch):
    from magservo_control.ros.client import client_node

    monkeypatch.delenv("MAGSERVO_DISCOVERY", raising=False)
    [(name, confined)] = graph.discovery_environment(os.environ).items()
    monkeypatch.setenv(name, "OFF" if confined == "LOCALHOST" else "1")
    with client_node(TWIN_RIG):
        assert os.environ[name] == confined
