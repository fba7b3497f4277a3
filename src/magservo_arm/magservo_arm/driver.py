"""The driver: one owner, one bounded move at a time, and a stop on every fault.

It is a state machine that reads no clock and never blocks. `DriverThread` runs it in real time.
"""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass

from magservo_arm.backend import Backend, Reading, identity, is_near
from magservo_arm.commands import Command, Kind, Listener, Outcome, Result, State
from magservo_arm.guard import Guard
from magservo_arm.legs import Legs
from magservo_arm.motions import Motion, Motions
from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import DeviceError, RefusedError
from magservo_core.rig import Rig

LEASE = 2.0  # an owner that is silent for longer has gone
POLL_PERIOD = 0.05
STREAM_POLL_PERIOD = 0.01

_log = logging.getLogger(__name__)


@dataclass
class _Task:
    motion: Motion
    command: Command | None = None
    """None while the arm comes to rest."""
    due: float = -math.inf


class Driver:
    """Stands between every sender and the arm. A twin starts enabled, and a real arm does not."""

    def __init__(self, rig: Rig, listener: Listener) -> None:
        self.backend: Backend | None = None
        self.reading: Reading | None = None
        self.link_problem = "The driver has not reached the arm yet."
        self._rig = rig
        self._listener = listener
        self._guard = Guard(rig)
        self._legs = Legs(rig, self._guard)
        self._motions: Motions
        self._enabled = rig.simulated
        self._fault = ""
        self._owner, self._owner_heard = "", -math.inf
        self._task: _Task | None = None
        self._held: Command | None = None  # one that came while the arm was coming to rest
        self._rest: Array | None = None  # where an idle arm must stay
        self._stop_owed = False
        self._polled = self._reset_at = -math.inf
        self._told: State | None = None

    @property
    def state(self) -> State:
        moving = self._task is not None and self._task.command is not None
        return State(self.reading is not None, self._enabled, moving, self._owner, self._fault)

    def attach(self, backend: Backend) -> None:
        """Take a new link to the arm. A fault from the last one stays latched."""
        self.backend, self._motions = backend, Motions(self._rig.arm, backend)
        self._polled = -math.inf

    def update(self, now: float) -> float:
        """Take in what the arm has sent, act on it, and return when to be called again."""
        due = now + POLL_PERIOD
        if self.backend is not None:
            self._motions.now = now
            try:
                self.backend.update(now)
                self._take_reading(self.backend.reading, now)
                self._resume(now)
                due = min(self._poll(now), self._task.due if self._task else math.inf)
            except DeviceError as error:
                self._lose_link(str(error), now)
        if not self.state.moving and now - self._owner_heard > LEASE:
            self._owner = ""
        if self.state != self._told:
            self._told = self.state
            self._listener.on_state(self._told)
        return due

    def submit(self, command: Command, now: float) -> None:
        """Act on a command at once, or refuse it. Nothing is ever sent to the arm twice."""
        if command.kind is Kind.HALT:
            if self._enabled:
                self._halt("The move was halted.", now)
            return
        owner = self._owner
        try:
            self._admit(command, now)
            self._start(command, now)
        except RefusedError as refusal:
            self._owner = owner  # a refused command claims nothing
            self._answer(command, Outcome.REFUSED, str(refusal))
        except DeviceError as error:
            self._lose_link(str(error), now)

    def enable(self, on: bool, now: float) -> None:
        """Allow or forbid motion. Raises `RefusedError` if the arm or the rig is not fit for it."""
        if on and not self._enabled:
            reading = self._sound_reading()
            self._guard.check_rig(reading)
            self._guard.take_posture(reading)
            self._rest = reading.pose
        elif self._enabled and not on:
            self._halt("The arm was disabled.", now)
        self._enabled = on

    def stop(self, now: float) -> None:
        """A person's stop. Raises `RefusedError`, once it is latched, if it could not be sent."""
        self.trip("The arm was stopped on request.", now)
        if self._stop_owed:
            raise RefusedError(f"The stop could not be sent. {self.link_problem}")

    def trip(self, reason: str, now: float) -> None:
        """Stop the arm, and keep it stopped until `reset`."""
        if not self._fault:
            _log.error("%s", reason)
        self._fault, self._enabled = self._fault or reason, False
        self._halt(reason, now)

    def reset(self, now: float) -> None:
        """Clear a latched fault, here and in the arm. A real arm must then be enabled again."""
        if not self._fault:
            return
        if self.backend is None or self.reading is None:
            raise RefusedError(self.link_problem)
        with suppress(DeviceError):  # the next update finds the link dead, and latches that
            self.backend.clear_errors(now)
        self._fault, self._enabled, self._reset_at = "", self._rig.simulated, now
        self._task = _Task(self._motions.come_to_rest())

    def close(self, now: float) -> None:
        """Stop the arm if this driver may have moved it, and hang up."""
        self.enable(False, now)
        if self.backend is not None:
            self.backend.close()
        self.backend = self.reading = self._task = None

    def _sound_reading(self) -> Reading:
        if self._fault:
            raise RefusedError(f"{self._fault} Once it is safe, run `magservo reset`.")
        if self.reading is None:
            raise RefusedError(self.link_problem)
        return self.reading

    def _admit(self, command: Command, now: float) -> None:
        reading = self._sound_reading()
        if not self._enabled:
            self._guard.check_rig(reading)
            raise RefusedError("The arm is not enabled. Stand clear, and run `magservo enable`.")
        if not command.owner:
            raise RefusedError("A command must name its owner.")
        if self._owner not in ("", command.owner):
            raise RefusedError(f"The arm is in use by {self._owner}. Wait, or stop it.")
        self._owner, self._owner_heard = command.owner, now

    def _start(self, command: Command, now: float) -> None:
        reading, self._motions.now = self._sound_reading(), now
        busy_with = self._held or (self._task.command if self._task else None)
        if command.kind is Kind.CLAIM:
            self._answer(command, Outcome.DONE)
        elif busy_with and not command.kind == busy_with.kind == Kind.STREAM:
            raise RefusedError("The arm is still moving. Wait for the last command's result.")
        elif self._task and self._task.command is None:
            self._held = command
        elif command.kind is Kind.STREAM:
            self._stream(command, self._guard.streamed(reading, command.pose), reading)
        else:
            leg = self._legs.next(reading, command)
            if self._rig.arm.dry_run:
                self._rehearse(command, leg.increment)
            else:
                self._task = _Task(self._motions.travel(command, leg), command)
                self._resume(now)

    def _stream(self, command: Command, pose: Array, reading: Reading) -> None:
        if self._rig.arm.dry_run:
            self._rehearse(command, poses.between(reading.pose, pose))
        else:
            watch = self._task.motion if self._task else self._motions.watch_stream()
            self._task = _Task(watch, command)
            self._motions.follow(pose)

    def _rehearse(self, command: Command, increment: Array) -> None:
        """Report truthfully that nothing moved, so that no false pose is ever recorded."""
        amounts = ((increment / poses.per_axis(MM, DEG)).round(2) + 0.0).tolist()
        report = f"Dry run (arm.dry_run): did not send {amounts} (mm and degrees, tool frame)."
        _log.info("%s", report)
        if command.kind is not Kind.STREAM:
            outcome = Outcome.DONE if command.kind is Kind.STEP else Outcome.REFUSED
            self._answer(command, outcome, report)

    def _take_reading(self, reading: Reading | None, now: float) -> None:
        if reading is None or reading is self.reading:
            return
        if self.reading is None:
            self._guard.take_posture(reading)
            self._rest = reading.pose
        self.reading = reading
        self._listener.on_reading(reading)
        if self._stop_owed:
            self._halt(self._fault, now)
        if reading.error and reading.asked > self._reset_at and not self._fault:
            self.trip(f"The arm reports {reading.error}.", now)
        elif self._enabled:
            self._check_undisturbed(reading, now)

    def _check_undisturbed(self, reading: Reading, now: float) -> None:
        if self._task is not None or self._rest is None:
            return
        try:
            self._guard.check_rig(reading)
        except RefusedError as refusal:
            self.trip(str(refusal), now)
        if not is_near(self._rest, reading.pose, self._rig.arm.tolerance):
            self.trip(
                "The arm was moved from elsewhere. Run `magservo enable --off` before you move "
                "it by hand, by its pendant or from another program.",
                now,
            )

    def _resume(self, now: float) -> None:
        if (task := self._task) is None:
            return
        try:
            task.due = next(task.motion)
        except DeviceError as error:
            if task.command is None and not self._enabled:
                self._task = None  # a disabled arm is free to be moved by others
            else:
                self.trip(str(error), now)
        except StopIteration as end:
            self._task, self._rest = None, self._motions.reading.pose
            held, self._held = self._held, None
            if end.value is not None:
                self._owner_heard = now
                self._listener.on_result(end.value)
            if held is not None:
                self.submit(held, now)

    def _poll(self, now: float) -> float:
        """Ask for a reading if one is due, and return when the next is."""
        assert self.backend is not None
        command = self._task.command if self._task else None
        period = STREAM_POLL_PERIOD if command and command.kind is Kind.STREAM else POLL_PERIOD
        if now >= self._polled + period:
            self._polled = now
            self.backend.ask(now)
        return self._polled + period

    def _halt(self, reason: str, now: float) -> None:
        """Send the stop first, then tell whoever waits for a move."""
        self._stop_owed = True
        if self.backend is not None:
            with suppress(DeviceError):  # then the next link sends it
                self.backend.stop(now)
                self._stop_owed = False
        task, held = self._task, self._held
        self._owner, self._held = "", None
        if task is not None:
            self._task = _Task(self._motions.come_to_rest())
        for command in filter(None, (task.command if task else None, held)):
            # A stream that its sender ends has not failed.
            if self._fault or not self._enabled or command.kind is not Kind.STREAM:
                self._answer(command, Outcome.FAILED, reason)

    def _lose_link(self, reason: str, now: float) -> None:
        assert self.backend is not None
        if self.reading is not None:
            was_moving = self.state.moving
            self.trip(reason, now)
            self._stop_owed |= was_moving  # this link may never deliver the stop just sent
        self.backend.close()
        self.backend = self.reading = self._task = None
        self.link_problem = reason

    def _answer(self, command: Command, outcome: Outcome, reason: str = "") -> None:
        pose = identity() if self.reading is None else self.reading.pose
        self._listener.on_result(Result(outcome, command.owner, command.id, pose, reason=reason))
