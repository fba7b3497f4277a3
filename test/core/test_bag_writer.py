import resource
import shutil

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from magservo_core.bags.writer import BagWriter
from magservo_core.data import read_recording
from magservo_core.errors import InputError
from magservo_core.rig import Rig

RIG = Rig(name="lab")
TOOL_FRAME = np.array([0, 0, 0.1, 0, 0, 0, 1])
EARTH = np.full((16, 3), 40e-6)


def fill(bag, stops, background=EARTH, tool_frame=TOOL_FRAME):
    """Stops whose x is their number in mm, at which the magnets give 1 µT."""
    rng = np.random.default_rng(0)
    bag.write_setup(0, tool_frame, background)
    bag.start_episode(0)
    for stop in stops:
        frames = background + 1e-6 + rng.normal(0, 1e-8, (4, 16, 3))
        bag.write_stop(2 * stop, 2 * stop + 0.2, np.array([stop / 1000, 0, 0, 0, 0, 0, 1]), frames)
        bag.flush()


def stops_in(path):
    return (read_recording(path).poses[:, 0] * 1000).round().tolist()


def test_the_bag_is_a_standard_one_that_describes_its_own_messages(tmp_path):
    with BagWriter(tmp_path / "bag", RIG) as bag:
        fill(bag, range(3))
    assert sorted(path.suffix for path in (tmp_path / "bag").iterdir()) == [".mcap", ".yaml"]
    with AnyReader([tmp_path / "bag"]) as reader:
        frames = reader.messages(reader.topics["/lab/field"].connections)
        sequence = [reader.deserialize(data, link.msgtype).sequence for link, _, data in frames]
    assert sequence == list(range(12))


def test_a_killed_bag_loses_nothing_flushed_and_resumes_under_a_new_background(tmp_path):
    with BagWriter(tmp_path / "bag", RIG) as bag:
        fill(bag, range(3))
        killed = shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    assert stops_in(killed) == [0, 1, 2]

    with BagWriter(killed, RIG, resume=True) as bag:
        fill(bag, range(3, 5), background=EARTH + 5e-6)
    recording = read_recording(killed)
    assert recording.episodes.tolist() == [0, 0, 0, 1, 1]
    np.testing.assert_allclose(recording.background, 45e-6)
    np.testing.assert_allclose(recording.corrected(), 1e-6, atol=3e-8)
    np.testing.assert_array_equal(recording.tool_frame, TOOL_FRAME)
    assert (killed / "metadata.yaml").exists()


def test_a_disk_that_fills_up_keeps_the_earlier_stops_even_through_a_failed_resume(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        for size, resume in (40_000, False), (20_000, True):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
            with (
                pytest.raises(InputError, match="File too large"),
                BagWriter(tmp_path / "bag", RIG, resume) as bag,
            ):
                fill(bag, range(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert stops_in(tmp_path / "bag")[:10] == list(range(10))


def test_nothing_is_replaced_by_accident_and_force_replaces_only_our_own_bags(tmp_path):
    with BagWriter(tmp_path / "bag", RIG) as bag:
        fill(bag, range(3))
    with pytest.raises(InputError, match="--force"):
        BagWriter(tmp_path / "bag", RIG)
    with pytest.raises(InputError, match="not a bag by MagServo"):
        BagWriter(tmp_path, RIG, overwrite=True)
    with (
        pytest.raises(InputError, match="another rig"),
        BagWriter(tmp_path / "bag", Rig(name="other"), resume=True),
    ):
        pass
    assert stops_in(tmp_path / "bag") == [0, 1, 2]

    with BagWriter(tmp_path / "bag", RIG, overwrite=True) as bag:
        fill(bag, [7])
    assert stops_in(tmp_path / "bag") == [7]


def test_bags_of_two_days_are_corrected_to_one_background(tmp_path):
    for name, background in ("monday", EARTH), ("friday", EARTH + 5e-6):
        with BagWriter(tmp_path / name, RIG) as bag:
            fill(bag, range(2), background)
    recording = read_recording([tmp_path / "monday", tmp_path / "friday"])
    np.testing.assert_allclose(recording.corrected(), 1e-6, atol=3e-8)


def test_data_under_two_tool_frames_is_refused(tmp_path):
    for name, length in ("short", 0.1), ("long", 0.12):
        with BagWriter(tmp_path / name, RIG) as bag:
            fill(bag, range(2), tool_frame=np.array([0, 0, length, 0, 0, 0, 1]))
    with pytest.raises(InputError, match="another tool_frame"):
        read_recording([tmp_path / "short", tmp_path / "long"])
