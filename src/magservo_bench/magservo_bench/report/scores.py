"""A saved run in numbers. A trial that failed counts like any other."""

from dataclasses import dataclass

import numpy as np

from magservo_bench.report.errors import path_errors, pose_error, waypoint_errors
from magservo_control.workflows.runs import Manifest, Run, Trial
from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array

COLUMNS = ("x", "y", "z", "position", "rx", "ry", "rz", "orientation")
"""Of `absolute`: four in mm, then four in degrees."""


@dataclass(frozen=True, eq=False)
class Scored:
    trial: Trial
    errors: Array
    """(n, 6) A target's final error; a path's at each waypoint or, if continuous, each frame."""

    @property
    def is_path(self) -> bool:
        return len(self.trial.reference) > 1

    @property
    def reached(self) -> bool:
        return self.trial.ending == "reached"

    @property
    def moves(self) -> int:
        return int(self.trial.increments.any(axis=1).sum())

    @property
    def seconds(self) -> float:
        return float(self.trial.times.max(initial=0))

    @property
    def waypoints(self) -> int:
        """How many it passed."""
        return (
            len(self.trial.reference) if self.reached else int(self.trial.waypoints.max(initial=0))
        )

    @property
    def mean(self) -> Array:
        return absolute(self.errors).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Row:
    """One line of the paper's Table I: all the trials of a target, or one path."""

    name: str
    members: list[Scored]

    @property
    def completed(self) -> str:
        first = self.members[0]
        if first.is_path:
            return f"{first.waypoints} of {len(first.trial.reference)} waypoints"
        return f"{sum(each.reached for each in self.members)} of {len(self.members)} reached"

    @property
    def moves(self) -> int:
        """In a trial, on average."""
        return round(np.mean([each.moves for each in self.members]))

    @property
    def cells(self) -> list[tuple[float, float]]:
        """Mean and standard deviation, for each of `COLUMNS`."""
        sizes = absolute(np.vstack([each.errors for each in self.members]))
        spread = sizes.std(axis=0, ddof=min(1, len(sizes) - 1))
        return list(zip(sizes.mean(axis=0), spread, strict=True))


@dataclass(frozen=True, eq=False)
class Scores:
    manifest: Manifest
    trials: list[Scored]

    @property
    def not_run(self) -> tuple[str, ...]:
        return self.manifest.trials[len(self.trials) :]

    @property
    def all_reached(self) -> bool:
        return not self.not_run and all(each.reached for each in self.trials)

    @property
    def rows(self) -> list[Row]:
        reaches = [each for each in self.trials if not each.is_path]
        paths = [Row(each.trial.name, [each]) for each in self.trials if each.is_path]
        return [Row("reach", reaches), *paths] if reaches else paths

    def lines(self) -> list[str]:
        source = "simulated" if self.manifest.simulated else "measured"
        lines = [f"Mean errors, by the arm's own poses ({source}):"]
        for row in self.rows:
            position, orientation = ("{:.3f} ± {:.3f}".format(*row.cells[i]) for i in (3, 7))
            lines.append(f"  {row.name}: {position} mm, {orientation}°; {row.completed}")
        return lines + [f"  not run: {', '.join(self.not_run)}"] * bool(self.not_run)


def score(run: Run) -> Scores:
    return Scores(run.manifest, [Scored(trial, _errors(trial)) for trial in run.trials()])


def absolute(errors: Array) -> Array:
    """Errors (n, 6) as the sizes that `COLUMNS` names."""
    sizes = np.dstack([np.abs(errors).reshape(-1, 2, 3), poses.magnitude(errors)])
    return (sizes / [[MM], [DEG]]).reshape(-1, 8)


def _errors(trial: Trial) -> Array:
    if len(trial.reference) == 1 or len(trial.poses) == 0:
        return pose_error(trial.reference[:1], trial.end_pose)
    under_way = trial.waypoints > 0  # getting to the first waypoint is no part of the path
    if trial.continuous and under_way.any():
        return path_errors(trial.reference, trial.poses[under_way], trial.waypoints[under_way])
    return waypoint_errors(trial.reference, trial.poses, trial.waypoints)
