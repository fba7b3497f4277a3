"""The live graph: the twin and the four nodes as processes, with a client and a probe."""

import os
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from magservo_control.goal import Goal
from magservo_core import poses
from magservo_core.arrays import MM
from magservo_core.errors import DeviceError
from magservo_core.processes import ros_is_installed, running
from magservo_core.scratch import scratch_twin
from magservo_core.store import Store, Taught
from magservo_core.twin_link import TwinLink
from magservo_sim.world import World

PATIENCE = 60.0


class Live:
    def __init__(self, processes, robot, probe, twin_rig):
        self.processes, self.robot, self.probe = processes, robot, probe
        self.rig, self.store = processes.rig, Store(processes.rig_path)
        self.twin = TwinLink(twin_rig)
        self.centre = np.array(twin_rig.workspace.centre)
        self.world = World(twin_rig, np.random.default_rng(0))
        self._clients = {}

    def teach(self, name, *offsets_mm):
        """Store targets at offsets from the tool, from a copy of the twin, to spare the travel."""
        places = np.array([self.robot.pose() + np.r_[o, 0, 0, 0, 0] * MM for o in offsets_mm])
        frames = [self.frames_at(place) for place in places]
        taught = Taught(np.array(frames), places, self.store.background())
        self.store.save_taught(name, taught, overwrite=True)
        return taught

    def frames_at(self, pose):
        self.world.place(pose)
        return self.world.frames(20)

    def far_goal(self, **options):
        """A goal that is still many steps away when a test interrupts it."""
        pose = self.robot.pose()
        self.teach("far", (-30 * np.sign(pose[0] - self.centre[0] + 1e-9), 0, 0))
        return Goal(name="far", **options)

    def interrupted(self, interrupt, **options):
        """Run a far goal and call `interrupt` once under way. Returns the outcome and when."""
        times = []

        def on_step(record):
            if record.step.increment.any() and not times:
                times.append(time.monotonic())
                interrupt()

        return self.robot.servo(self.far_goal(**options), on_step), times[0]

    def error_mm(self, pose):
        return poses.magnitude(poses.between(self.twin.true_pose(), pose))[0] / MM

    def requests(self, since):
        return [name for when, name in self.twin.requests() if when > since]

    def moves(self, since):
        return [name for name in self.requests(since) if name.startswith("move")]

    def until(self, condition):
        result = self.probe.wait(condition, PATIENCE)
        assert result, "timed out"
        return result

    def let_frames_pass(self, count=10):
        """Give anything that would move the arm its chance, counted in the board's frames."""
        start = time.monotonic()
        self.until(lambda: sum(when > start for when in self.twin.frame_times()) >= count)

    def assert_stopped(self, since):
        """A stop has reached the arm's socket, and no move follows it."""
        self.until(lambda: "set_arm_stop" in self.requests(since))
        self.let_frames_pass()
        requests = self.requests(since)
        assert not any(r.startswith("move") for r in requests[requests.index("set_arm_stop") :])

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.probe.create_client(kind, name)
        client = self._clients[name]
        self.until(client.service_is_ready)

        def answered():  # a server that has just started drops answers to clients it has not found
            call = client.call_async(kind.Request(**fields))
            return call if self.probe.wait_for(call, 3.0) else None

        return self.until(answered).result()

    def recover(self):
        from std_srvs.srv import Trigger

        self.twin.clear()
        self.until(lambda: self.call(Trigger, "arm/reset").success)
        self.until(self._hears_arm)  # a restarted driver takes a moment to find each client

    def _hears_arm(self):
        try:
            return self.robot.pose().any()
        except DeviceError:
            return False


@pytest.fixture(scope="module")
def own_domain():
    if not ros_is_installed():
        pytest.skip("ROS 2 and magservo_msgs are not installed; use ./run test")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
        yield


@pytest.fixture(scope="module")
def start_live(own_domain):
    """`twin_rig` is the rig of the twin behind the nodes, where that is not their own."""
    from magservo_control.ros.client import client_node
    from magservo_control.ros.robot import connect

    @contextmanager
    def start(rig_path, twin_rig=None):
        with ExitStack() as stack:
            processes = stack.enter_context(running(rig_path))
            probe = stack.enter_context(client_node(rig_path))
            robot = stack.enter_context(connect(rig_path, PATIENCE))
            yield Live(processes, robot, probe, twin_rig or processes.rig)

    return start


@pytest.fixture(scope="module")
def module_live(start_live):
    # Short refinement keeps goals quick, and a long stream timeout rides out a loaded machine.
    changes = {"servo": {"refine_frames": 8}, "arm": {"stream_timeout": 1.0}}
    with scratch_twin(**changes) as rig_path, start_live(rig_path) as live:
        yield live


@pytest.fixture
def live(module_live):
    """One graph serves a whole module. Faults are cleared after each test."""
    yield module_live
    module_live.recover()
