"""The package files say what the code needs, and what they install is complete."""

import ast
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from magservo_cli import __version__
from magservo_core import graph

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent for path in ROOT.glob("src/*/setup.py"))
ROSDEP_KEYS = {
    "jinja2": "python3-jinja2",
    "matplotlib": "python3-matplotlib",
    "numpy": "python3-numpy",
    "pydantic": "python3-pydantic",
    "rich": "python3-rich",
    "rosbags": "python3-rosbags-pip",
    "ruamel": "python3-ruamel.yaml",
    "scipy": "python3-scipy",
    "serial": "python3-serial",
    "torch": "python3-pytorch-pip",
    "typer": "python3-typer",
    "yaml": "python3-yaml",
}
# rosdep has no key for these, so only pyproject.toml names them.
PIP_ONLY = {"backports", "daqp", "magpylib", "pytorch_mppi", "threadpoolctl"}
STANDARD = sys.stdlib_module_names | {"compression"}  # which Python 3.14 added
# What the launch file starts without importing it.
LAUNCHED = {
    "magservo_arm",
    "magservo_sensor",
    "magservo_sim",
    "robot_state_publisher",
    "ros2bag",
    "ros2launch",
    "rviz2",
}

each_package = pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)


def imported_by(package):
    names = set()
    for file in [*(package / package.name).rglob("*.py"), *(package / "launch").glob("*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - STANDARD - {package.name}


def files_of(package):
    files = (path for path in (package / package.name).rglob("*") if path.is_file())
    return {str(path.relative_to(package)) for path in files if path.suffix != ".pyc"}


@each_package
def test_package_xml_names_exactly_what_is_used(package):
    used = {ROSDEP_KEYS.get(name, name) for name in imported_by(package) - PIP_ONLY}
    if package.name == "magservo_control":
        used |= LAUNCHED
    manifest = ElementTree.parse(package / "package.xml")
    assert {element.text for element in manifest.iter("exec_depend")} == used


def test_every_version_number_agrees():
    versions = {ElementTree.parse(x).findtext("version") for x in ROOT.glob("src/*/package.xml")}
    for file in [ROOT / "pyproject.toml", *ROOT.glob("src/*/setup.py")]:
        versions |= set(re.findall(r'\bversion ?= ?"(.*?)"', file.read_text(encoding="utf-8")))
    assert versions == {__version__}


def test_every_process_of_the_graph_is_an_installed_executable():
    rig = Path("rig.yaml")
    for process in [*graph.processes(rig, True), graph.display(rig), graph.demo(rig)]:
        setup = (ROOT / "src" / process.package / "setup.py").read_text()
        entry = f"{process.executable} = {process.module}:main"
        assert entry in setup.replace("{NAME}", process.package)


@each_package
def test_colcon_installs_every_file(package, tmp_path):
    pytest.importorskip("setuptools")
    command = [sys.executable, "setup.py", "--quiet", "build_py", "--build-lib", tmp_path]
    subprocess.run(command, cwd=package, check=True)
    assert {name for name in files_of(package) if not (tmp_path / name).is_file()} == set()


def test_the_wheel_holds_every_file(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for package in PACKAGES:
            for name in files_of(package):
                assert wheel.read(name) == (package / name).read_bytes()
