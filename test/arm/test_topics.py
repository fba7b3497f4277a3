"""The back end for other arms, against a simple arm that closes in on its target."""

import numpy as np
import pytest

from magservo_arm.commands import Command, Kind, Outcome
from magservo_arm.driver import Driver
from magservo_arm.topics import FEEDBACK_TIMEOUT, Topics
from magservo_core import poses
from magservo_core.arrays import MM

TICK = 0.01


class OtherArm:
    def __init__(self, rig):
        self.pose = np.array(rig.workspace.centre)
        self.gain, self.now, self.targets, self.results = 0.2, 0.0, [], []
        self.feedback = lambda: self.pose
        self.backend = Topics(rig.arm, self.targets.append, self.now)
        self.driver = Driver(rig, self)
        self.driver.attach(self.backend)
        self.on_result = self.results.append
        self.on_reading = self.on_state = lambda _: None
        self.wait(0.1)

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            if self.targets:
                rest = poses.between(self.pose, self.targets[-1])
                self.pose = poses.compose(self.pose, self.gain * rest)
            self.backend.receive(self.feedback(), self.now)
            self.driver.update(self.now)

    def step(self, length, wait=1.5):
        self.driver.enable(True, self.now)
        increment = np.array([length, 0, 0, 0, 0, 0])
        self.driver.submit(Command(Kind.STEP, "test", increment=increment), self.now)
        self.wait(wait)


@pytest.fixture
def arm(real_rig):
    return OtherArm(real_rig.replace(arm={"driver": "topics", "feedback_topic": "/tool"}))


@pytest.mark.parametrize("length", [3 * MM, 0.1 * MM])
def test_a_step_is_one_target_and_is_measured_once_the_arm_is_still(arm, length):
    assert not arm.targets
    arm.step(length)
    (result,) = arm.results
    assert result.outcome is Outcome.DONE
    assert result.moved[0] == pytest.approx(length, rel=0.1)
    assert len(arm.targets) == 1


def test_the_same_guard_stands_before_it(arm):
    arm.step(4 * MM)
    assert arm.results[0].outcome is Outcome.REFUSED
    assert not arm.targets


def test_a_stop_makes_the_present_pose_the_target(arm):
    arm.step(3 * MM, wait=0.02)
    stopped_at = arm.pose
    arm.driver.stop(arm.now)
    arm.wait(0.5)
    assert arm.pose == pytest.approx(stopped_at)


def test_an_arm_that_stalls_is_a_fault(arm):
    arm.gain = 0.0
    arm.step(3 * MM)
    assert "stalled" in arm.results[0].reason
    assert arm.targets[-1] == pytest.approx(arm.pose)


def test_feedback_that_is_no_pose_counts_as_silence_and_is_a_fault(arm):
    arm.feedback = lambda: np.zeros(7)
    arm.wait(FEEDBACK_TIMEOUT + 0.05)
    assert "No valid pose has come on /tool" in arm.driver.state.fault
    assert not arm.targets
