"""Convert measurements from the PermaTracks project to a table that `magservo train` reads.

    python examples/permatracks_table.py grid.csv table.csv
    magservo train table.csv -o model.npz --prior --rig examples/permatracks.yaml

The data were measured by Lukas Heyn, who publishes them under the MIT licence at
https://github.com/sneakyHulk/permatracks_data_collection. Each row holds the readings of one array
(x25, y25, z25, x26, …, in tesla) and the labelled place and axis of one magnet.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation


def convert(source: Path, table: Path) -> None:
    data = np.genfromtxt(source, delimiter=",", names=True)
    chips = [name[1:] for name in data.dtype.names or () if re.fullmatch(r"x\d+", name)]
    fields = [data[axis + chip] for chip in chips for axis in "xyz"]
    places = [data[f"mag_{axis}0"] for axis in "xyz"]

    # One magnet has no spin to label, so take the shortest turn from z to its axis.
    axes = np.column_stack([data[f"mag_m{axis}0"] for axis in "xyz"])
    turns = [Rotation.align_vectors(axis, [0, 0, 1])[0].as_quat() for axis in axes]

    # The rows are a grid, not a walk: in one episode, any two neighbours make a transition.
    rows = np.column_stack([np.zeros(len(data)), *places, turns, *fields])
    header = ["episode", "x", "y", "z", "qx", "qy", "qz", "qw"]
    header += [f"b{axis}{chip}" for chip in range(len(chips)) for axis in "xyz"]
    with table.open("x") as file:
        np.savetxt(file, rows, fmt="%.9g", delimiter=",", header=",".join(header), comments="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="a PermaTracks CSV file with one array")
    parser.add_argument("table", type=Path, help="the table to write; it must not exist yet")
    arguments = parser.parse_args()
    try:
        convert(arguments.source, arguments.table)
    except (OSError, ValueError) as error:
        parser.error(str(error))
