from pathlib import Path

from setuptools import find_packages, setup

NAME = "magservo_control"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        # Both folders are symlinks to the top of the repository.
        (f"share/{NAME}/launch", [str(path) for path in Path("launch").glob("*.py")]),
        (f"share/{NAME}/config", [str(path) for path in Path("config").glob("*.*")]),
    ],
    entry_points={
        "console_scripts": [
            f"controller_node = {NAME}.ros.controller_node:main",
            f"demo_client = {NAME}.ros.demo_client:main",
            f"display_node = {NAME}.ros.display_node:main",
        ]
    },
)
