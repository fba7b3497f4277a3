"""What can be made to go wrong with the twin, and what the board's faults do to its frames."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from magservo_core import poses
from magservo_core.arrays import MICROTESLA, Array
from magservo_core.errors import InputError
from magservo_core.settings import Settings, Vector
from magservo_sim.world import World

Chips = tuple[Annotated[int, Field(ge=0)], ...]
Increment = tuple[float, float, float, float, float, float]
ArmFault = Literal["refuse", "unreachable", "stall", "collide", "drop", "mute", "no_finish"]

_STILL: Increment = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_SHIFT = 40 * MICROTESLA * np.array([0.6, 0.0, 0.8])
_SPIKE, _SPIKE_CHANCE = 200 * MICROTESLA, 0.2
_BREATH = 0.25  # hertz


class Faults(Settings):
    """The defaults are a sound twin. The last two groups apply to the twin as devices only."""

    frozen: bool = Field(False, description="The board repeats one frame.")
    tool_away: bool = Field(False, description="The magnets are gone.")
    reversed: bool = Field(False, description="The chips come in reverse order.")
    gain: float = Field(1.0, description="Scales every value, as a wrong unit does.")
    dead: Chips = Field((), description="Chips that read zero.")
    stuck: Chips = Field((), description="Chips that repeat one reading.")
    not_finite: Chips = Field((), description="Chips that read NaN.")
    shifted: Chips = Field((), description="Chips whose offset has jumped by 40 µT.")
    spiking: Chips = Field((), description="Chips that are 200 µT off in one frame of five.")
    uniform: Vector = Field((0.0, 0.0, 0.0), description="An added uniform field, in tesla.")
    board_shift: Increment = Field(_STILL, description="The board has moved by this increment.")
    breathing: float = Field(
        0.0, ge=0, le=0.05, description="The board's rise and fall at 0.25 Hz, in metres."
    )
    silent: bool = Field(False, description="The board sends nothing.")

    garbage: bool = Field(False, description="The board sends random bytes.")
    unplugged: bool = Field(False, description="The board's serial device is gone.")
    delay: float | None = Field(
        None, ge=0, le=2, description="True age of a frame, in seconds; else `board.delay`."
    )
    ringing: float = Field(
        0.0, ge=0, le=0.005, description="How far the fixture swings after a move, in metres."
    )

    arm: ArmFault | None = Field(None, description="How the arm's controller fails.")
    nudge: Increment = Field(_STILL, description="Someone else moves the arm by this, once.")
    generation: Literal[3, 4] = Field(4, description="The controller's generation.")
    error_shape: Literal["list", "number", "pair"] = Field(
        "list", description="How its firmware writes the error field."
    )


class FaultyBoard:
    """The frames of a world, as a board with some `Faults` would send them."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self._world = world
        self._rng = rng
        self._last: Array | None = None

    def check(self, faults: Faults) -> None:
        """Refuse faults in chips that the board does not have."""
        chips = faults.dead + faults.stuck + faults.not_finite + faults.shifted + faults.spiking
        sensors = self._world.rig.board.sensors
        if max(chips, default=0) >= sensors:
            raise InputError(f"There is no chip {max(chips)}: the board has {sensors}, from 0.")

    def frame(self, faults: Faults, now: float, swing: Array | None = None) -> Array:
        """The frame taken at `now`, with the fixture off its place by the increment `swing`."""
        frame = self._measure(faults, now, swing)
        frame[list(faults.shifted)] += _SHIFT
        for chip in faults.spiking:
            frame[chip] += _SPIKE * (self._rng.random() < _SPIKE_CHANCE)
        frame[list(faults.dead)] = 0.0
        frame[list(faults.not_finite)] = np.nan
        if self._last is not None:
            held = slice(None) if faults.frozen else list(faults.stuck)
            frame[held] = self._last[held]
        self._last = frame
        return faults.gain * (frame[::-1] if faults.reversed else frame)

    def _measure(self, faults: Faults, now: float, swing: Array | None) -> Array:
        world = self._world
        shift = np.array(faults.board_shift)
        shift[2] += faults.breathing / 2 * np.sin(2 * np.pi * _BREATH * now)
        if swing is None and not (shift.any() or any(faults.uniform)):
            return (world.background_frames if faults.tool_away else world.frames)(1)[0]
        scene = replace(
            world.scene,
            board_pose=poses.compose(world.scene.board_pose, shift),
            ambient=world.scene.ambient + faults.uniform,
        )
        tool = world.true_pose if swing is None else poses.compose(world.true_pose, swing)
        return world.measure(scene.reading(None if faults.tool_away else tool))
