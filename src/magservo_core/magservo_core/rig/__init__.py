"""The rig file: one board, one tool, one arm, and where the tool may go."""

from magservo_core.rig.arm import Arm
from magservo_core.rig.board import Board
from magservo_core.rig.file import TWIN_RIG, Rig, load_rig, save_rig, update_rig
from magservo_core.rig.twin import Chip, Iron, Magnet, Twin
from magservo_core.rig.workspace import Tool, Workspace

__all__ = [
    "TWIN_RIG",
    "Arm",
    "Board",
    "Chip",
    "Iron",
    "Magnet",
    "Rig",
    "Tool",
    "Twin",
    "Workspace",
    "load_rig",
    "save_rig",
    "update_rig",
]
