import numpy as np
import pytest

from magservo_core.errors import InputError
from magservo_core.rig import TWIN_RIG
from magservo_core.store import Store, Taught
from magservo_core.tool_frame import check_tool_frame

POSE = np.array([0.3, 0, 0.2, 0, 1, 0, 0])


def store_of(folder, text="board: {rows: 2, cols: 2}", name="lab.yaml"):
    (folder / name).write_text(text)
    return Store(folder / name)


def path_of(waypoints, background=None):
    frames = np.random.default_rng(0).normal(size=(waypoints, 5, 4, 3))
    return Taught(frames, np.tile(POSE, (waypoints, 1)), background, POSE)


def test_a_path_keeps_its_frames_and_the_background_of_its_own_time(tmp_path):
    store = store_of(tmp_path)
    assert store.background() is None
    store.save_background(np.ones((4, 3)))
    store.save_taught("loop", path_of(3, store.background()))
    store.save_background(np.full((4, 3), 2.0))

    taught = Store(tmp_path / "lab.yaml").taught("loop")
    np.testing.assert_array_equal([target.frames for target in taught.targets], path_of(3).frames)
    np.testing.assert_array_equal(taught.targets[2].background, np.ones((4, 3)))
    np.testing.assert_array_equal(taught.tool_frame, POSE)
    np.testing.assert_array_equal(store.background(), np.full((4, 3), 2.0))


def test_a_target_is_not_replaced_by_accident(tmp_path):
    store = store_of(tmp_path)
    store.save_taught("a", path_of(1))
    with pytest.raises(InputError, match="--force"):
        store.save_taught("a", path_of(2))
    assert len(store.taught("a").targets) == 1


def test_an_unknown_name_gets_the_list_of_known_ones(tmp_path):
    store = store_of(tmp_path)
    store.save_taught("v1.2", path_of(1))
    with pytest.raises(InputError, match=r"it has: v1\.2\)"):
        store.taught("dock")


@pytest.mark.parametrize("name", ["../model", "a/b", "", ".hidden", "x" * 65, "a\n"])
def test_a_name_cannot_be_a_path(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a target"):
        store_of(tmp_path).save_taught(name, path_of(1))


def test_two_rigs_in_one_folder_share_nothing(tmp_path):
    store_of(tmp_path).save_taught("a", path_of(1))
    assert store_of(tmp_path, name="other.yaml").names() == []


@pytest.mark.parametrize(
    ("text", "field"),
    [("board: {rows: 3, cols: 2}", "sensors"), (TWIN_RIG.read_text(), "simulated")],
)
def test_a_target_from_another_rig_is_refused_naming_the_field(tmp_path, text, field):
    store_of(tmp_path).save_taught("a", path_of(1))
    with pytest.raises(InputError, match=f"another rig: it has {field}"):
        store_of(tmp_path, text).taught("a")


def test_the_built_in_twin_keeps_its_data_outside_the_package(tmp_path, monkeypatch):
    monkeypatch.setenv("MAGSERVO_HOME", str(tmp_path))
    assert Store().model_path == tmp_path / "twin" / "model.npz"


def test_only_a_simulated_rig_falls_back_on_the_shipped_model(tmp_path):
    shipped = tmp_path / "shipped.npz"
    assert store_of(tmp_path, TWIN_RIG.read_text()).find_model(shipped) == shipped
    with pytest.raises(InputError, match="no model of its own"):
        store_of(tmp_path).find_model(shipped)


def test_each_run_gets_a_new_folder(tmp_path):
    store = store_of(tmp_path)
    runs = [store.new_run(label) for label in ("reach", "reach", "evaluate")]
    assert [run.name for run in runs] == ["0001-reach", "0002-reach", "0003-evaluate"]
    assert store.latest_run() == runs[-1]


def test_a_changed_tool_frame_is_refused_and_a_rounded_one_is_not():
    check_tool_frame("The target", POSE, POSE + 1e-6)
    with pytest.raises(InputError, match=r"tool_frame, 5\.0 mm"):
        check_tool_frame("The target", POSE, POSE + np.eye(7)[2] * 0.005)
