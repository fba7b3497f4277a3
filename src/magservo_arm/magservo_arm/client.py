"""Blocking calls over the driver's commands, for a driver in this process or under ROS."""

import itertools
import uuid
from abc import ABC, abstractmethod
from dataclasses import replace

from magservo_arm.commands import Command, Kind, Outcome, Result
from magservo_core.arrays import Array, as_array
from magservo_core.errors import DeviceError, RefusedError


class ArmClient(ABC):
    """A move that the guard turns down raises `RefusedError`, and a failed one `DeviceError`."""

    def __init__(self, name: str) -> None:
        self.owner = f"{name}-{uuid.uuid4().hex[:6]}"
        self._ids = itertools.count(1)

    @abstractmethod
    def exchange(self, command: Command) -> Result:
        """Send one command, and wait for its result."""

    def step(self, increment: Array) -> Array:
        """Make one bounded step, and return the measured increment."""
        increment = as_array(increment, (6,), "A step")
        return self.run(Command(Kind.STEP, increment=increment)).moved

    def run(self, command: Command) -> Result:
        """Carry a command through, leg by leg."""
        while True:
            result = self.exchange(replace(command, owner=self.owner, id=next(self._ids)))
            if result.outcome is Outcome.REFUSED:
                raise RefusedError(result.reason)
            if result.outcome is Outcome.FAILED:
                raise DeviceError(result.reason)
            if result.outcome is Outcome.DONE:
                return result
