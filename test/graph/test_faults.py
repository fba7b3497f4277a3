"""Every fault ends in a stop, on the live graph. `magservo bench stream` times the stops."""

import signal
import subprocess
import sys
import time

import pytest

pytest.importorskip("magservo_msgs", reason="needs ROS 2; use ./run test")

from magservo_msgs.msg import Latent, Status
from std_srvs.srv import Trigger

from magservo_control.goal import Goal
from magservo_control.ros.robot import connect
from magservo_core.arrays import MM
from magservo_core.errors import RefusedError
from magservo_core.ros import qos

STEPPING, STREAMING = {}, {"speed": 8 * MM}
BOTH_MODES = pytest.mark.parametrize("mode", [STEPPING, STREAMING], ids=["stepping", "streaming"])


@pytest.fixture(scope="module")
def statuses(module_live):
    seen = []
    module_live.probe.listen(Status, "status", seen.append, qos.LOG)
    return seen


def restart(live, *names):
    live.processes.stop(*names)
    for name in names:
        live.processes.start(live.processes.plan[name])


@BOTH_MODES
def test_cancelling_stops_the_arm(live, mode):
    outcome, when = live.interrupted(live.robot.stop, **mode)
    assert outcome.ending == "cancelled"
    live.assert_stopped(when)


@pytest.mark.parametrize(("service", "ending"), [("stop", "cancelled"), ("arm/stop", "failed")])
def test_either_stop_service_stops_the_arm_and_ends_the_goal(live, service, ending):
    outcome, when = live.interrupted(lambda: live.call(Trigger, service))
    assert outcome.ending == ending
    assert "stopped on request" in outcome.status
    live.assert_stopped(when)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_ctrl_c_or_an_exception_in_the_client_stops_the_arm(live, error):
    def fail():
        raise error

    start = time.monotonic()
    with pytest.raises(error):
        live.interrupted(fail)
    live.assert_stopped(start)


@BOTH_MODES
def test_stale_frames_end_the_goal_and_it_stays_ended_when_they_return(live, mode):
    outcome, when = live.interrupted(lambda: live.twin.inject(silent=True), **mode)
    live.twin.clear()
    assert outcome.ending == "failed"
    assert "stale" in outcome.status or "stream" in outcome.status  # the driver watches too
    live.assert_stopped(when)


@pytest.mark.parametrize(("fault", "cause"), [("frozen", "frozen"), ("tool_away", "magnet")])
def test_frames_of_no_use_end_the_goal_with_their_cause(live, fault, cause):
    outcome, when = live.interrupted(lambda: live.twin.inject(**{fault: True}))
    assert outcome.ending == "failed"
    assert cause in outcome.status
    live.assert_stopped(when)


@pytest.mark.parametrize("fault", ["refuse", "collide", "drop"])
def test_a_failing_arm_ends_the_goal_and_nothing_moves_until_a_person_resets(live, fault):
    injected = []

    def inject():
        live.twin.inject(arm=fault)
        injected.append(time.monotonic())

    outcome, _ = live.interrupted(inject)
    live.twin.clear()
    live.let_frames_pass()
    assert outcome.ending == "failed"
    with pytest.raises(RefusedError, match="reset"):
        live.robot.servo(Goal(name="far"))
    assert len(live.moves(injected[0])) <= 1


def test_a_killed_client_takes_its_goal_with_it(live, statuses):
    live.teach("here", (0, 0, 0))
    script = (
        "import sys; from magservo_control.goal import Goal;"
        "from magservo_control.ros.robot import connect\n"
        "with connect(sys.argv[1], 60) as robot: robot.servo(Goal(name='here', hold=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, live.store.rig_path]) as client:
        try:
            live.until(lambda: statuses and statuses[-1].name == "here")
        finally:
            client.kill()
    live.assert_stopped(time.monotonic())


@pytest.mark.parametrize("cause", ["ctrl-c", "exception"])
def test_a_controller_that_is_interrupted_or_crashes_stops_the_arm_first(live, cause):
    controller = live.processes.running["controller"]
    latents = live.probe.create_publisher(Latent, "latent", qos.SENSOR)
    live.until(latents.get_subscription_count)

    def interrupt():
        if cause == "ctrl-c":
            controller.send_signal(signal.SIGINT)
        else:
            latents.publish(Latent(field=[0.0]))  # no whole sensor, which no model node sends

    outcome, when = live.interrupted(interrupt)
    assert controller.wait(30) == (0 if cause == "ctrl-c" else 1)
    assert outcome.ending == "failed"
    live.assert_stopped(when)
    live.probe.destroy_publisher(latents)
    restart(live, "controller")


@pytest.mark.parametrize("node", ["model", "sensor", "driver", "controller"])
def test_a_killed_node_leaves_one_step_at_most_and_its_restart_moves_nothing(live, node):
    killed = []

    def kill():
        live.processes.stop(node, how=signal.SIGKILL)
        killed.append(time.monotonic())

    outcome, _ = live.interrupted(kill)
    assert outcome.ending == "failed"
    # DDS remembers a killed sensor for 20 s, and the driver would take it for a second one.
    restart(live, *([node, "driver"] if node == "sensor" else [node]))
    with connect(live.store.rig_path, 60) as newcomer:
        newcomer.frames(10)
        assert len(live.moves(killed[0])) <= 1
        assert newcomer.servo(Goal(name="far", single_step=True)).ending == "stepped"
