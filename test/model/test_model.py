import json
import subprocess
import sys

import numpy as np
import pytest

from magservo_core import poses
from magservo_core.arrays import DEG, MM
from magservo_core.errors import InputError
from magservo_model import TWIN_MODEL, Model


def rewritten(path, **changes):
    with np.load(TWIN_MODEL) as archive:
        arrays = {
            name: array for name, array in (dict(archive) | changes).items() if array is not None
        }
    np.savez(path, **arrays)
    return path


def test_a_saved_model_loads_the_same_and_is_not_overwritten(twin_model, tmp_path):
    twin_model.save(tmp_path / "model.npz")
    loaded = Model.load(tmp_path / "model.npz")
    assert (loaded.id, loaded.thresholds) == (twin_model.id, twin_model.thresholds)
    assert loaded.info.simulated
    with pytest.raises(InputError, match="already exists"):
        twin_model.save(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"mean": None}, "mean"),
        ({"encoder.in.bias": np.full(128, np.nan)}, "encoder.in.bias"),
        ({"layout": np.zeros((9, 3))}, "layout"),
        ({"mean": np.array([print, 0, 0])}, "damaged"),
        ({"header": json.dumps({"kind": "model", "version": 2})}, "Upgrade"),
        ({"header": json.dumps({"kind": "model", "version": 1})}, "thresholds"),
        ({"header": json.dumps({"kind": "target", "version": 1})}, "holds a target"),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, changes, named):
    with pytest.raises(InputError, match=named):
        Model.load(rewritten(tmp_path / "model.npz", **changes))


def test_a_cut_or_missing_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(TWIN_MODEL.read_bytes()[:100_000])
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "cut.npz")
    with pytest.raises(InputError, match="No such file"):
        Model.load(tmp_path / "absent.npz")


@pytest.mark.parametrize(("size", "allowed"), [(1, 0.15), (15, 0.6), (40, 1.5)])
def test_displacement_recovers_a_move(twin_model, twin_world, size, allowed):
    move = size * poses.per_axis(MM, DEG) * [1, -0.8, 0.3, 0.3, -0.2, 0.3]
    start = twin_world.true_pose
    before, after = (twin_world.scene.reading(p) for p in (start, poses.compose(start, move)))
    after[5] = np.nan
    assert np.all(
        poses.magnitude(twin_model.displacement(before, after) - move)
        < allowed * np.array([MM, DEG])
    )


def test_displacement_refuses_fields_that_it_cannot_use(twin_model, twin_world):
    frame = twin_world.frames(1)[0]
    with pytest.raises(InputError, match=r"shape \(16, 3\)"):
        twin_model.displacement(frame, frame[:9])
    with pytest.raises(InputError, match="finite"):
        twin_model.displacement(frame, frame * np.nan)


def test_servoing_never_loads_torch():
    code = "import sys; from magservo_control import Servo; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
