from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magservo_bench.rigs import random_rig
from magservo_core import poses
from magservo_core.arrays import DEG, MICROTESLA, MM
from magservo_core.errors import InputError
from magservo_core.recording import Recording
from magservo_core.rig import load_rig, save_rig
from magservo_physics.fitting import DipoleLocaliser, fit_recording, rehearsal_rig
from magservo_physics.fitting.geometry import Geometry
from magservo_physics.scene import Scene
from magservo_sim.world import World

RIG = load_rig()


def scattered(rig, count=300, axes=1.0):
    """A recording with no background, whose poses fill the workspace along `axes`."""
    rng = np.random.default_rng(0)
    world = World(rig, rng)
    offsets = rng.uniform(-1, 1, (count, 6)) * rig.workspace.half_widths * axes
    tools = rig.workspace.pose_at(offsets)
    return Recording(np.zeros(count, int), tools, world.measure(world.scene.reading(tools)))


def fitted(recording, rig=RIG):
    return fit_recording(recording, rig.replace(twin=None), np.random.default_rng(1))


@pytest.fixture(scope="module")
def recording():
    return scattered(RIG)


@pytest.fixture(scope="module")
def fit(recording):
    return fitted(recording)


def test_the_slopes_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    magnets = rng.standard_normal((2, 6)) * np.repeat([0.02, 0.5], 3)
    board = poses.make_pose([0, 0, -0.1], Rotation.from_rotvec([0.1, 0.2, 1.0]))
    geometry = Geometry(board, RIG.board.layout(), magnets)
    tool = poses.make_pose([[0.01, 0.02, 0.0]], Rotation.from_rotvec([2.0, 0.3, -0.5]))
    slopes, small = geometry.slopes(tool), 1e-8 * rng.standard_normal(12)
    for predicted, changed in [
        (slopes.by_tool @ small[:6], geometry.field(poses.compose(tool, small[:6]))),
        (
            slopes.by_magnets @ small,
            replace(geometry, magnets=magnets + small.reshape(2, 6)).field(tool),
        ),
        (
            slopes.by_chip @ small[:3],
            replace(geometry, chips=geometry.chips + small[:3]).field(tool),
        ),
    ]:
        assert np.abs(changed - slopes.field - predicted).max() < 1e-4 * np.abs(predicted).max()


def test_the_fit_recovers_the_board_the_magnets_and_the_chips(fit):
    truth = Scene.from_rig(RIG)
    off = poses.magnitude(poses.between(truth.board_pose, fit.geometry.board_pose))
    assert np.all(off < [0.2 * MM, 0.1 * DEG])
    found = fit.geometry.magnets[np.argsort(fit.geometry.magnets[:, 0])]
    assert found[:, :3] == pytest.approx(np.array([m.position for m in truth.magnets]), abs=2e-4)
    assert found[:, 3:] == pytest.approx(np.array([m.moment for m in truth.magnets]), abs=0.01)
    assert fit.responses == pytest.approx(truth.responses, abs=0.015)
    assert fit.offsets == pytest.approx(truth.reading(None), abs=0.3 * MICROTESLA)
    assert fit.floor == pytest.approx(RIG.twin.noise, rel=0.1)
    assert fit.explained
    assert len(fit.describe()) == 1  # the residual, and no complaint


@pytest.mark.parametrize(("seed", "magnets"), [(0, 1), (1, 2), (2, 2), (3, 3)])
def test_the_fit_needs_no_guess_of_the_arms_frame_or_the_tools(seed, magnets):
    rng = np.random.default_rng(seed)
    rig = random_rig(rng, magnets)
    base, tool = (
        poses.make_pose(size * rng.standard_normal(3), Rotation.from_quat(rng.standard_normal(4)))
        for size in (1.0, 0.08)
    )
    recording = scattered(rig)
    moved = poses.multiply(poses.multiply(base, recording.poses), tool)
    fit = fitted(replace(recording, poses=moved), rig)
    assert fit.residual < 0.4 * MICROTESLA
    board = poses.multiply(base, np.array(rig.twin.board_pose))
    assert np.all(poses.magnitude(poses.between(board, fit.geometry.board_pose)) < [1 * MM, DEG])


@pytest.mark.parametrize("axes", [(1, 1, 1, 0, 0, 0), (1, 1, 0, 1, 0, 0)])
def test_axes_that_never_moved_do_not_spoil_the_fit(axes):
    fit = fitted(scattered(RIG, axes=np.array(axes)))
    assert fit.residual < 0.4 * MICROTESLA
    assert np.abs(fit.geometry.magnets[:, :3]).max() < 60 * MM


def test_swapped_flipped_and_dead_chips_are_named_despite_gaps_and_spikes(recording):
    rng = np.random.default_rng(2)
    fields = recording.fields.copy()
    fields[:, [2, 7]] = fields[:, [7, 2]]
    fields[:, 5] *= [1, -1, -1]
    fields[:, 9], fields[:, 11] = np.nan, 0
    fields[:, 12] = 0.3 * MICROTESLA * rng.standard_normal((len(fields), 3))
    fields[rng.random(fields.shape[:2]) < 0.05] = np.nan
    fields[rng.random(fields.shape[:2]) < 0.005] += 300 * MICROTESLA
    fit = fitted(replace(recording, fields=fields))
    assert fit.explained
    assert fit.swapped == {2: 7, 7: 2}
    assert fit.flipped == {5: "+x, -y, -z"}
    text = " ".join(fit.describe())
    assert "Chip 2 looks swapped" in text
    assert "Chip 5 looks flipped" in text
    assert "no usable readings: 9, 11, 12." in text


def test_axes_that_all_chips_share_are_no_fault(recording):
    fit = fitted(replace(recording, fields=recording.fields[:, :, [1, 0, 2]]))
    assert fit.explained
    assert not fit.flipped
    assert not fit.swapped


def test_too_few_magnets_in_the_rig_file_do_not_explain_the_data(recording):
    fit = fitted(recording, RIG.replace(tool={"magnets": 1}))
    assert not fit.explained
    assert "tool.magnets" in fit.describe()[1]


def test_noise_alone_is_not_called_explained(recording):
    noise = MICROTESLA * np.random.default_rng(0).standard_normal(recording.fields.shape)
    assert not fitted(replace(recording, fields=noise)).explained


def test_a_wrong_pitch_is_pointed_out(recording):
    fit = fitted(recording, RIG.replace(board={"pitch": 0.055}))
    assert "board.pitch" in " ".join(fit.describe())


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda data: replace(data, fields=data.fields[:, :9]), "board.rows"),
        (lambda data: data.select(np.arange(10)), "at least 30 poses"),
        (lambda data: data.select(np.zeros(50, int)), "stays in one place"),
        (lambda data: replace(data, fields=data.fields * 1e6), "tesla"),
    ],
)
def test_data_that_cannot_be_fitted_are_refused_with_the_cause(recording, spoil, remedy):
    with pytest.raises(InputError, match=remedy):
        fitted(spoil(recording))


def test_the_localiser_finds_a_pose_from_a_distant_guess_without_one_chip(fit):
    pose = RIG.workspace.pose_at(0.4 * RIG.workspace.half_widths)
    field = Scene.from_rig(RIG).reading(pose)
    field[3] = np.nan
    found = DipoleLocaliser(fit).locate(field, np.array(RIG.workspace.centre))
    assert np.all(poses.magnitude(poses.between(pose, found)) < [0.15 * MM, 0.2 * DEG])


def test_the_saved_rehearsal_rig_reads_as_the_real_one_did(fit, recording, tmp_path):
    short = RIG.parse({"board": {"pitch": 0.06}, "tool": {"magnets": 2}})
    save_rig(rehearsal_rig(fit, short, recording), tmp_path / "fitted.yaml")
    rehearsal = load_rig(tmp_path / "fitted.yaml")
    assert rehearsal.workspace.contains(recording.poses).all()
    gap = Scene.from_rig(rehearsal).reading(recording.poses) - recording.fields
    assert np.sqrt(np.mean(gap**2)) < 0.4 * MICROTESLA


def test_a_rehearsal_rig_keeps_the_limits_but_no_way_to_a_real_device(fit, recording):
    real = RIG.replace(
        name="lab",
        twin=None,
        arm={"address": "arm.invalid", "max_step": 2 * MM},
        board=RIG.board.replace(port="/dev/board-in-the-lab"),
    )
    rehearsal = rehearsal_rig(fit, real, recording)
    assert rehearsal.simulated
    assert rehearsal.name != real.name
    assert (rehearsal.arm.max_step, rehearsal.workspace) == (2 * MM, real.workspace)
    assert rehearsal.arm.address is None
    assert rehearsal.board.port is None
