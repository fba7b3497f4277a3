"""What can disturb a run between teaching and its end."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from magservo_bench.trials import REACH_FRAMES, Bench, Contender, Trial
from magservo_core import poses, tasks
from magservo_core.arrays import DEG, MICROTESLA, MM, Array
from magservo_core.rig import Magnet, Rig

Event = Callable[[Bench], None]
MID_RUN = (3, 60)
"""The range of frames in which an event "during a run" strikes."""


def _direction(bench: Bench) -> Array:
    vector = bench.chance.standard_normal(3)
    return vector / np.linalg.norm(vector)


def _change(bench: Bench, **changes: object) -> None:
    bench.world.scene = replace(bench.world.scene, **changes)  # type: ignore[arg-type]


def _like_magnet(bench: Bench, position: Array, axis: Array, mount: str) -> None:
    magnets = bench.world.scene.magnets
    moment = np.linalg.norm(magnets[0].moment) * axis
    added = magnets[0].replace(position=tuple(position), moment=tuple(moment), mount=mount)
    _change(bench, magnets=(*magnets, added))


def third_magnet(bench: Bench) -> None:
    _like_magnet(bench, np.array([30, 0, -130]) * MM, np.array([0.0, 0.0, -1.0]), "wrist")


def distant_magnet(bench: Bench) -> None:
    position = bench.world.scene.board_pose[:3] + 350 * MM * _direction(bench)
    _like_magnet(bench, position, _direction(bench), "world")


def uniform_shift(bench: Bench) -> None:
    _change(bench, ambient=bench.world.scene.ambient + 5 * MICROTESLA * _direction(bench))


def board_moved(bench: Bench) -> None:
    shift = np.concatenate([10 * MM * _direction(bench), 3 * DEG * _direction(bench)])
    _change(bench, board_pose=poses.compose(bench.world.scene.board_pose, shift))


def weaker_magnets(bench: Bench) -> None:
    def weakened(magnet: Magnet) -> Magnet:
        return magnet.replace(moment=tuple(0.99 * np.array(magnet.moment)))

    _change(bench, magnets=tuple(map(weakened, bench.world.scene.magnets)))


def drift(microtesla: float, retake: bool = False) -> Event:
    """Every offset changes at random, by this standard deviation on each axis."""

    def event(bench: Bench) -> None:
        offsets = bench.world.scene.offsets
        change = microtesla * MICROTESLA * bench.chance.standard_normal(offsets.shape)
        _change(bench, offsets=offsets + change)
        if retake:
            bench.take_background()

    return event


def two_chips(kind: str) -> Event:
    """`kind` is a field of `Faults` that lists chips."""

    def event(bench: Bench) -> None:
        chips = bench.chance.choice(bench.rig.board.sensors, 2, replace=False)
        bench.faults = bench.faults.replace(**{kind: tuple(chips.tolist())})

    return event


@dataclass(frozen=True)
class Scenario:
    before_teaching: Event | None = None
    after_teaching: Event | None = None
    during: Event | None = None

    def run(self, contender: Contender, rig: Rig, seed: int, start: int) -> tuple[Trial, Bench]:
        """Reach from one of the 12 starts. An event during the run buys it more frames."""
        bench = Bench(rig, [seed, start])
        strikes = int(bench.chance.integers(*MID_RUN)) if self.during else 0
        if self.before_teaching:
            self.before_teaching(bench)
        taught = bench.teach(bench.centre[None], tasks.TARGET_FRAMES)
        if self.after_teaching:
            self.after_teaching(bench)

        def each_frame(bench: Bench, index: int) -> None:
            if self.during and index == strikes:
                self.during(bench)

        pose = tasks.starts(bench.centre)[start]
        return bench.run(contender, taught, pose, REACH_FRAMES + strikes, each_frame), bench


CHIP_FAULTS = {"dead": "dead", "frozen": "stuck", "spiking": "spiking", "shifted 40 µT": "shifted"}
SCENARIOS = {
    "undisturbed": Scenario(),
    "third magnet, re-taught": Scenario(before_teaching=third_magnet),
    "uniform 5 µT shift": Scenario(after_teaching=uniform_shift),
    "magnet 350 mm away": Scenario(after_teaching=distant_magnet),
    **{
        f"two chips {name}, {moment}": Scenario(**{when: two_chips(kind)})
        for name, kind in CHIP_FAULTS.items()
        for moment, when in (("before", "after_teaching"), ("during", "during"))
    },
    "board moved, before": Scenario(after_teaching=board_moved),
    "board moved, during": Scenario(during=board_moved),
    "offsets drift 0.3 µT": Scenario(after_teaching=drift(0.3)),
    "offsets drift 2 µT": Scenario(after_teaching=drift(2)),
    "magnets 1 % weaker": Scenario(after_teaching=weaker_magnets),
    "offsets shift 5 µT, new background": Scenario(after_teaching=drift(5, retake=True)),
}
