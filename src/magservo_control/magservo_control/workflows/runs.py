"""Saved runs: a folder with the settings in `run.json`, and one archive for each trial."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from magservo_control.goal import Goal, OnStep, Outcome, ServoRobot, StepRecord
from magservo_control.settings import ServoSettings
from magservo_control.workflows.readings import average
from magservo_core.arrays import Array, Indices
from magservo_core.errors import InputError, MagServoError, RefusedError
from magservo_core.files import read_archive, replacing, write_archive
from magservo_core.settings import Settings
from magservo_core.store import Store, Taught
from magservo_model import TWIN_MODEL, Model

VERSION = 1


class Manifest(Settings):
    """All that it takes to say what was run, and to run it again."""

    version: Literal[1] = Field(1, description="Format version.")
    started: str = Field(description="Local date and time, in ISO 8601.")
    software: str = Field(description="MagServo's version.")
    model: str = Field(description="The model's id.")
    options: dict[str, Any] = Field(description="The command's options.")
    servo: dict[str, Any] = Field(description="Every controller setting in force.")
    rig: dict[str, Any] = Field(description="Every rig setting in force.")
    simulated: bool = Field(description="Whether the rig was a twin.")
    shape: tuple[int, int] = Field(description="The board's rows and columns.")
    trials: tuple[str, ...] = Field(description="The names of all the trials that were planned.")


@dataclass(frozen=True, eq=False)
class Trial:
    """One goal, frame by frame. Poses are as the arm reported them."""

    name: str
    ending: str
    status: str
    continuous: bool
    reference: Array
    """(waypoints, 7) The poses at which it was taught."""
    target_field: Array
    """(sensors, 3) The last target's mean reading, less the background of its time."""
    end_pose: Array
    times: Array
    poses: Array
    fields: Array
    """(frames, sensors, 3) Less the background."""
    waypoints: Indices
    increments: Array
    estimates: Array
    """(frames, 6) The controller's own estimate of its error."""
    modes: NDArray[np.str_]


class Run:
    """A run's folder. Each trial is saved as it ends, however it ends."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._saved = 0

    @classmethod
    def start(
        cls, store: Store, label: str, trials: Sequence[str], options: dict[str, Any], software: str
    ) -> "Run":
        """Begin a run in the rig's store. `options` must name the `profile`."""
        manifest = Manifest(
            version=1,
            started=datetime.now().astimezone().isoformat(timespec="seconds"),
            software=software,
            model=Model.load(store.find_model(TWIN_MODEL)).id,
            options=options,
            servo=ServoSettings.for_rig(store.rig, options["profile"]).model_dump(),
            rig=store.rig.model_dump(mode="json"),
            simulated=store.rig.simulated,
            shape=(store.rig.board.rows, store.rig.board.cols),
            trials=tuple(trials),
        )
        folder = store.new_run(label)
        with replacing(folder / "run.json") as draft:
            draft.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls(folder, manifest)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        path = folder / "run.json"
        try:
            return cls(folder, Manifest.parse(json.loads(path.read_bytes()), str(path)))
        except (OSError, json.JSONDecodeError, UnicodeError) as error:
            raise InputError(f"{folder} is not a saved run, or is damaged: {error}") from None

    def trials(self) -> list[Trial]:
        """Those that were run, in order."""
        found = []
        for path in sorted(self.folder.glob("trial-*.npz")):
            header, arrays = read_archive(path, "trial", VERSION)
            values: dict[str, Any] = {**header, **arrays}
            if missing := {each.name for each in fields(Trial)} ^ set(values):
                raise InputError(f"{path} is damaged: {', '.join(sorted(missing))}. Restore it.")
            found.append(Trial(**values))
        return found

    def attempt(
        self,
        robot: ServoRobot,
        goal: Goal,
        taught: Taught,
        background: Array | None,
        on_step: OnStep | None = None,
    ) -> Outcome:
        """Run the next planned trial. `taught` is for the record, not for the controller."""
        steps: list[StepRecord] = []

        def note(record: StepRecord) -> None:
            steps.append(record)
            if on_step:
                on_step(record)

        end_pose, outcome = robot.pose(), Outcome("cancelled", "interrupted")
        try:
            outcome = robot.servo(goal, note)
            return outcome
        except MagServoError as error:
            outcome = Outcome(
                "refused" if isinstance(error, RefusedError) else "failed", str(error)
            )
            raise
        finally:
            try:
                end_pose = robot.pose()
            except MagServoError:
                end_pose = steps[-1].pose if steps else end_pose
            self._save(goal, taught, background, outcome, outcome.steps or steps, end_pose)

    def _save(
        self,
        goal: Goal,
        taught: Taught,
        background: Array | None,
        outcome: Outcome,
        steps: Sequence[StepRecord],
        end_pose: Array,
    ) -> None:
        target = average(taught.frames[-1])
        now = np.zeros_like(target) if background is None else background
        header = {
            "name": self.manifest.trials[self._saved],
            "ending": outcome.ending,
            "status": outcome.status,
            "continuous": goal.speed is not None,
        }
        arrays = {
            "reference": taught.poses,
            "target_field": target - (now if taught.background is None else taught.background),
            "end_pose": end_pose,
            "times": np.array([each.time for each in steps]),
            "poses": np.reshape([each.pose for each in steps], (-1, 7)),
            "fields": np.reshape([each.field for each in steps], (-1, *target.shape)) - now,
            "waypoints": np.array([each.step.waypoint for each in steps], dtype=int),
            "increments": np.reshape([each.step.increment for each in steps], (-1, 6)),
            "estimates": np.reshape([each.step.error for each in steps], (-1, 6)),
            "modes": np.array([each.step.mode for each in steps], dtype=str),
        }
        self._saved += 1
        write_archive(
            self.folder / f"trial-{self._saved:03d}.npz", "trial", VERSION, header, arrays
        )
