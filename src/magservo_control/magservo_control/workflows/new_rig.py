"""A rig around the arm's present pose. The board's place need not be known, only its height."""

import numpy as np

from magservo_control.workflows.teach import centre_of
from magservo_core.arrays import MM, Array
from magservo_core.errors import InputError
from magservo_core.rig import Rig, Workspace, load_rig

MIN_REACH = 5 * MM


def around(rig: Rig, pose: Array, height: float) -> Rig:
    """Add the workspace and the board's surface, for a tool point `height` above the board.

    The proportions are the paper's: two thirds of the board's span, and ±25 % of the height.
    """
    board, tool = rig.board, rig.tool
    least = (tool.radius or 0.0) + tool.clearance
    if not least + MIN_REACH <= height <= 0.5:
        raise InputError(
            f"The tool point must be from {(least + MIN_REACH) / MM:.0f} to 500 mm above the "
            f"board, to keep tool.clearance, and is {height / MM:g} mm. Move it, and start again."
        )
    sideways = max((min(board.rows, board.cols) - 1) * board.pitch / 3, MIN_REACH)
    reach = np.array([sideways, sideways, min(height / 4, height - least)])
    workspace = Workspace.parse({"centre": _tidy(pose), "reach": _tidy(reach)}, "workspace")
    return rig.replace(
        board=board.replace(surface=round(float(pose[2] - height), 6)),
        workspace=workspace.replace(tilt=workspace.tilt),  # so that the file shows it
    )


def rehearsal(rig: Rig, height: float) -> Rig:
    """The same for the twin's arm and magnets, over a simulated board like the rig's."""
    model = load_rig()
    assert model.twin is not None
    if rig.tool.magnets > len(model.twin.magnets):
        raise InputError("The twin's tool has one magnet or two. Add more under twin.magnets.")
    pose = centre_of(model)
    pose[2] = model.twin.board_pose[2] + height
    twin = model.twin.replace(magnets=model.twin.magnets[: rig.tool.magnets])
    return around(rig.replace(twin=twin), pose, height)


def _tidy(values: Array) -> list[float]:
    return [round(float(value), 6) + 0.0 for value in values]
