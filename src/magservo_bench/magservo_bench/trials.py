"""One closed-loop run on the twin, scored against the twin's truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from magservo_control import Servo, ServoSettings, Step, Target
from magservo_core import envelope, poses, tasks
from magservo_core.arrays import DEG, MM, Array, Indices
from magservo_core.rig import Rig
from magservo_core.walks import BACKGROUND_FRAMES
from magservo_model import Model
from magservo_sim.faults import Faults, FaultyBoard
from magservo_sim.world import World

REACH_FRAMES = 100
FIRST_SEED = 1000
"""Seeds below this were used for tuning, so no reported figure comes from them."""


class Controller(Protocol):
    """`Servo`, or a baseline."""

    def start(self, targets: Sequence[Target]) -> None: ...

    def step(self, field: Array, moved: Array | None, /) -> Step: ...


@dataclass(frozen=True)
class Contender:
    """A controller, and what it is told."""

    make: Callable[..., Controller]
    """Takes `background`, `feasible`, `rng`, and `frames`: the budget for one target."""
    measured: bool = True
    """Whether it is given the arm's measured increments."""


def servo_contender(
    model: Model, rig: Rig, profile: str = "default", measured: bool = True, **changes: Any
) -> Contender:
    settings = ServoSettings.for_rig(rig, profile).replace(**changes)
    return Contender(lambda frames, **given: Servo(model, settings=settings, **given), measured)


@dataclass(frozen=True, eq=False)
class Trial:
    """A run that used up its frames has not reached, and is scored where it stopped."""

    goals: Array
    """(targets, 7) The true poses at which the targets were taught, moved with the board."""
    path: Array
    """(frames, 7) The true pose at each frame."""
    fields: Array
    waypoints: Indices
    moves: int
    last: Step

    @property
    def error(self) -> Array:
        """The true final error, in metres and radians."""
        return poses.magnitude(poses.between(self.path[-1], self.goals[-1]))


@dataclass
class Bench:
    """A twin with a known background, whose board can be given faults."""

    rig: Rig
    seed: int | Sequence[int]
    faults: Faults = field(default_factory=Faults)

    def __post_init__(self) -> None:
        # Separate streams, so that every contender meets the same disturbances.
        noise, self.chance, self.controller_rng = np.random.default_rng(self.seed).spawn(3)
        self.world = World(self.rig, noise)
        self.centre = self.world.scene.level
        self._board = FaultyBoard(self.world, noise)
        self.take_background()

    def take_background(self) -> None:
        self.background = self.world.background_frames(BACKGROUND_FRAMES).mean(axis=0)

    @property
    def bad_chips(self) -> set[int]:
        faults = self.faults
        return {*faults.dead, *faults.stuck, *faults.not_finite, *faults.shifted, *faults.spiking}

    def frame(self) -> Array:
        return self._board.frame(self.faults, 0.0)

    def teach(self, places: Array, frames: int) -> tuple[list[Target], Array]:
        """Targets at `places`, and the true poses at which they were taken, seen from the board."""
        targets, truth = [], []
        for place in places:
            self.world.place(self.world.landing(place))
            targets.append(Target(np.array([self.frame() for _ in range(frames)]), self.background))
            truth.append(self.world.true_pose)
        return targets, poses.multiply(poses.inverse(self.world.scene.board_pose), np.array(truth))

    def feasible(self, increment: Array) -> bool:
        return envelope.refusal(self.rig, self.world.reported_pose(), increment) is None

    def run(
        self,
        contender: Contender,
        taught: tuple[list[Target], Array],
        start: Array,
        frames: int,
        each_frame: Callable[["Bench", int], None] = lambda bench, frame: None,
        guarded: bool = True,
    ) -> Trial:
        """Servo from `start`. `frames` is the budget for each target."""
        targets, goals = taught
        controller = contender.make(
            frames=frames,
            background=self.background,
            feasible=self.feasible if guarded else None,
            rng=self.controller_rng,
        )
        controller.start(targets)
        self.world.move_to(start)
        path, fields, waypoints, moves = [], [], [], 0
        moved: Array = np.zeros(6)
        for index in range(frames if len(targets) == 1 else 10 * frames * len(targets)):
            each_frame(self, index)
            fields.append(self.frame())
            step = controller.step(fields[-1], moved if contender.measured else None)
            path.append(self.world.true_pose)
            waypoints.append(step.waypoint)
            if step.done:
                break
            moves += bool(step.increment.any())
            moved = self.world.step(step.increment)
        goals = poses.multiply(self.world.scene.board_pose, goals)
        return Trial(goals, np.array(path), np.array(fields), np.array(waypoints), moves, step)


def twelve_starts(contender: Contender, rig: Rig, seed: int) -> list[Trial]:
    """The paper's reaching task. The target is taught afresh for each start."""
    bench = Bench(rig, seed)
    return [
        bench.run(
            contender, bench.teach(bench.centre[None], tasks.TARGET_FRAMES), start, REACH_FRAMES
        )
        for start in tasks.starts(bench.centre)
    ]


def error_columns(errors: Array) -> dict[str, float]:
    """The mean of (n, 2) errors, in the units that people read."""
    length, angle = errors.mean(axis=0)
    return {"mean mm": length / MM, "mean °": angle / DEG}


def summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    """One table row. Failed trials count in every figure."""
    errors = np.array([trial.error for trial in trials])
    worst = errors.max(axis=0)
    return {
        **error_columns(errors),
        "worst mm": worst[0] / MM,
        "worst °": worst[1] / DEG,
        "frames": float(np.mean([len(trial.path) for trial in trials])),
        "reached": sum(trial.last.reached for trial in trials),
        "trials": len(trials),
    }


def is_beyond_tolerance(error: Array, slack: float) -> bool:
    """Whether a length or an angle is over `slack` times the default tolerance."""
    return bool(np.any(error > slack * ServoSettings().tolerance))


def falsely_reached(trial: Trial, slack: float) -> bool:
    return trial.last.reached and is_beyond_tolerance(trial.error, slack)
