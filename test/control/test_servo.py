"""`Servo` as a program uses it."""

from dataclasses import replace

import numpy as np
import pytest

from magservo_control import Servo, ServoSettings, Target
from magservo_core import poses
from magservo_core.arrays import DEG, MICROTESLA, MM
from magservo_core.errors import InputError
from magservo_model import Observer
from magservo_sim.world import World

AWAY = np.array([25, -25, 10, 0, 0, 0]) * MM
both_profiles = pytest.mark.parametrize("profile", ["default", "paper"])


class Loop:
    """Teaches at the centre, steps away, and closes the loop."""

    def __init__(self, world):
        self.world, self.goal = world, world.true_pose
        self.target = Target(world.frames(40))
        world.move_to(poses.compose(self.goal, AWAY))
        self.steps, self.travel, self.moved = [], 0.0, np.zeros(6)

    def run(self, servo, frames=300, spoil=lambda frame: frame, obey=True):
        for _ in range(frames):
            self.steps.append(step := servo.step(spoil(self.world.frames(1)[0]), self.moved))
            self.moved = self.world.step(step.increment * obey)
            self.travel += np.linalg.norm(self.moved[:3])
            if step.done:
                break
        return step

    @property
    def error(self):
        return poses.magnitude(poses.between(self.world.true_pose, self.goal)) / [MM, DEG]


@pytest.fixture
def loop(twin_world):
    return Loop(twin_world)


def started(model, loop, profile="default", **options):
    servo = Servo(model, profile, **options)
    servo.start([loop.target])
    return servo


@both_profiles
def test_it_goes_from_coarse_to_fine_in_bounded_steps(twin_model, loop, profile):
    last = loop.run(started(twin_model, loop, profile))
    modes = [step.mode for step in loop.steps]
    assert last.reached
    assert last.status.startswith("reached")
    assert not last.increment.any()
    assert np.all(loop.error < 0.7)
    assert modes[0] == "coarse"
    assert "fine" in modes
    assert all(np.all(np.abs(s.increment) <= ServoSettings().step_limit) for s in loop.steps)


@both_profiles
def test_an_untrusted_jacobian_keeps_it_in_coarse_mode(twin_model, loop, profile):
    model = replace(twin_model, thresholds=twin_model.thresholds.replace(sigma_floor=100))
    loop.run(started(model, loop, profile), frames=14)
    assert loop.error[0] < 2
    assert "fine" not in [step.mode for step in loop.steps]


@both_profiles
def test_with_no_admissible_move_it_holds_and_then_gives_up(twin_model, loop, profile):
    servo = started(twin_model, loop, profile, feasible=lambda _: False, settings={"patience": 5})
    last = loop.run(servo)
    assert (last.done, last.reached, loop.travel) == (True, False, 0)
    assert "no admissible move" in last.status


@both_profiles
def test_a_refused_move_is_replaced_by_one_that_is_allowed(twin_model, loop, profile):
    def feasible(increment):
        return abs(increment[2]) < 0.1 * MM

    loop.run(started(twin_model, loop, profile, feasible=feasible), frames=5)
    assert all(step.mode == "recovery" and feasible(step.increment) for step in loop.steps)
    assert loop.error[0] < np.linalg.norm(AWAY) / MM - 5


def test_the_paper_profile_does_not_take_noise_for_a_lack_of_progress(
    twin_model, loop, monkeypatch
):
    monkeypatch.setattr("magservo_control.policies.paper.CONVERGED", 0.0)
    assert not loop.run(started(twin_model, loop, "paper"), frames=150).done
    assert np.all(loop.error < 1)


def test_an_arm_that_does_not_move_ends_the_run(twin_model, loop):
    last = loop.run(started(twin_model, loop), obey=False)
    assert (last.done, last.reached) == (True, False)
    assert "No progress" in last.status


def test_the_step_budget_ends_the_run(twin_model, loop):
    last = loop.run(started(twin_model, loop, settings={"max_frames": 4, "refine_frames": 0}))
    assert (len(loop.steps), last.reached) == (4, False)
    assert "budget" in last.status


def without_magnets(loop, count):
    loop.world.scene = replace(loop.world.scene, magnets=loop.world.scene.magnets[count:])
    return lambda frame: frame


def lifted(loop):
    loop.world.move_to(poses.compose(loop.goal, np.array([0, 0, -60 * MM, 0, 0, 0])))
    return lambda frame: frame


def stale(loop):
    old = iter(loop.world.frames(100))  # still noisy, as from a replay
    return lambda frame: next(old)


def frozen(loop):
    old = loop.world.frames(1)[0]
    return lambda frame: old


FAULTS = {
    "frozen": (frozen, "frozen"),
    "stale": (stale, "stale"),
    "not finite": (lambda loop: lambda frame: frame * np.nan, "finite"),
    "six dead chips": (lambda loop: lambda f: f * (np.arange(16) % 3 > 0)[:, None], "bad chips"),
    "no magnets": (lambda loop: without_magnets(loop, 2), "magnet is missing"),
    "one magnet": (lambda loop: without_magnets(loop, 1), "magnet is missing"),
    "unit too large": (lambda loop: lambda frame: frame * 10, "unit"),
    "unit too small": (lambda loop: lambda frame: frame / 100, "unit"),
    "reversed": (lambda loop: lambda frame: frame[::-1], "sensor order"),
    "transposed": (
        lambda loop: lambda frame: frame.reshape(4, 4, 3).swapaxes(0, 1).reshape(16, 3),
        "sensor order",
    ),
    "too high": (lifted, "training range"),
}


@both_profiles
@pytest.mark.parametrize("fault", FAULTS)
def test_bad_frames_end_the_run_within_15_mm_and_name_the_cause(twin_model, loop, profile, fault):
    inject, cause = FAULTS[fault]
    servo = started(twin_model, loop, profile)
    loop.run(servo, frames=2)
    loop.travel = 0.0
    last = loop.run(servo, spoil=inject(loop))
    assert (last.done, last.reached) == (True, False)
    assert cause in last.status
    assert not last.increment.any()
    assert loop.travel < 15 * MM


@pytest.mark.parametrize("seed", range(8))
def test_losing_either_magnet_anywhere_ends_the_run_within_15_mm(twin_model, twin_rig, seed):
    rng = np.random.default_rng(seed)
    loop = Loop(World(twin_rig, rng))
    loop.world.move_to(poses.compose(loop.goal, rng.uniform(-1, 1, 6) * [*AWAY[:3], 0.2, 0.2, 0.2]))
    servo = started(twin_model, loop)
    loop.run(servo, frames=seed % 3 + 1)
    scene, loop.travel = loop.world.scene, 0.0
    loop.world.scene = replace(scene, magnets=(scene.magnets[seed % 2],))
    last = loop.run(servo)
    assert (last.done, last.reached) == (True, False)
    assert loop.travel < 15 * MM


def test_an_ended_run_stays_ended_when_the_fault_clears(twin_model, loop):
    servo = started(twin_model, loop)
    failed = loop.run(servo, spoil=lambda frame: frame * np.nan)
    later = loop.run(servo)
    assert (later.done, later.status, loop.travel) == (True, failed.status, 0)


def test_one_bad_frame_only_pauses_it(twin_model, loop):
    servo = started(twin_model, loop)
    loop.run(servo, frames=3)
    paused = loop.run(servo, frames=1, spoil=lambda frame: frame * np.nan)
    assert not paused.done
    assert not paused.increment.any()
    assert loop.run(servo).reached


def test_stamps_that_do_not_advance_are_stale(twin_model, loop):
    servo = started(twin_model, loop)
    steps = [servo.step(frame, np.zeros(6), stamp=1.0) for frame in loop.world.frames(6)]
    assert steps[-1].done
    assert "stale" in steps[-1].status


def test_a_tolerance_below_the_noise_is_not_claimed(twin_model, loop):
    servo = Servo(twin_model)
    servo.start([loop.target], tolerance=(0.01 * MM, 0.01 * DEG))
    last = loop.run(servo)
    assert (last.done, last.reached) == (True, False)
    assert "tolerance" in last.status


def test_holding_never_ends_and_follows_the_board(twin_model, loop):
    servo = Servo(twin_model, settings={"max_frames": 30, "refine_frames": 10})
    servo.start([loop.target], hold=True)
    loop.run(servo, frames=60)
    shift, scene = np.array([0, 4 * MM, 0, 0, 0, 0, 0]), loop.world.scene
    loop.world.scene, loop.goal = (
        replace(scene, board_pose=scene.board_pose + shift),
        loop.goal + shift,
    )
    assert not loop.run(servo, frames=60).done
    assert np.all(loop.error < 0.3)


@pytest.mark.parametrize("trained_with_background", [True, False])
def test_a_new_background_corrects_by_the_difference(twin_model, loop, trained_with_background):
    world, model, then = loop.world, twin_model, twin_model.background
    frames = loop.target.frames
    if not trained_with_background:  # the same rig in no ambient field, as a table shows it
        model, frames = replace(twin_model, background=None), frames - then
        world.scene = replace(world.scene, offsets=world.scene.offsets - then)
        then = np.full((16, 3), 7 * MICROTESLA)  # only its change matters
    shift = 5 * MICROTESLA * np.random.default_rng(0).normal(size=(16, 3))
    world.scene = replace(world.scene, offsets=world.scene.offsets + shift)
    servo = Servo(model, background=then + shift)
    servo.start([Target(frames, background=then)])
    assert loop.run(servo).reached
    assert np.all(loop.error < 0.25)


def test_a_chip_that_was_bad_while_teaching_is_left_out(twin_model, loop):
    loop.target.frames[::7, 4] += 50 * MICROTESLA
    loop.target.frames[:, 9] = np.nan
    last = loop.run(started(twin_model, loop))
    assert (last.reached, last.masked) == (True, (4, 9))
    assert "4, 9" in last.status


def test_bad_arguments_are_refused_by_name(twin_model, loop, twin_rig):
    servo, good, frame = Servo(twin_model), loop.target, loop.target.frames[0]
    foreign = replace(Observer(twin_model).observe(frame), model_id="other")
    scrambled = Target(good.frames[:, ::-1])
    for named, attempt in {
        "start": lambda: servo.step(frame, np.zeros(6)),
        "profile": lambda: Servo(twin_model, "fast"),
        "horizon": lambda: Servo(twin_model, settings={"horizon": 0}),
        "horizzon is not a setting": lambda: Servo(twin_model, settings={"horizzon": 3}),
        "background": lambda: Servo(twin_model, background=np.zeros(3)),
        "servo.max_step": lambda: ServoSettings.for_rig(
            twin_rig.replace(servo={"max_step": 0.009})
        ),
        "got 0": lambda: servo.start([]),
        "list of Target": lambda: servo.start([frame]),
        "frames must have shape": lambda: Target(frame),
        "9 sensors": lambda: servo.start([Target(good.frames[:, :9])]),
        "Target 2 does not suit": lambda: servo.start([good, good, scrambled, good]),
        "position_tolerance": lambda: servo.start([good], tolerance=(0.5, 0.01)),
        "speed": lambda: servo.start([good], speed=15),
        "model other": lambda: started(twin_model, loop).advance(foreign),
        "moved": lambda: started(twin_model, loop).step(frame, np.zeros(3)),
        "stamp": lambda: (servo.start([good], speed=0.01), servo.step(frame, np.zeros(6))),
    }.items():
        with pytest.raises(InputError, match=named):
            attempt()
