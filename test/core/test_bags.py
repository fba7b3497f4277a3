"""Reading bags that other recorders wrote: continuous streams, in every kind of storage."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

import magservo_core.bags
from magservo_core.bags import messages
from magservo_core.bags.messages import FIELD, POSE, POSE_STAMPED
from magservo_core.data import read_recording
from magservo_core.errors import InputError

CHECKOUT = Path(__file__).parents[2]
NOISE = 0.3e-6
SLOPE = np.random.default_rng(0).normal(0, 3e-3, (4, 3))  # tesla a metre
STOPS = 12


def position(time):
    """The arm rests for 0.7 s of every second, then moves on by 3 mm."""
    return 0.3 + 0.003 * (np.floor(time) + np.clip((time % 1 - 0.7) / 0.3, 0, 1))


def field_at(x):
    return 40e-6 + SLOPE * (x - 0.3)


def stream(delay=0.0, pose_topic="/lab/arm/pose", kind=POSE_STAMPED, motion=position, metre=1):
    """(time, topic, type, message), with frames at 20 Hz and poses at 50 Hz."""
    rng, events = np.random.default_rng(1), []
    for index, time in enumerate(np.arange(0.013, STOPS - 0.2, 0.05)):
        frame = field_at(motion(max(0, time - delay))) + rng.normal(0, NOISE, (4, 3))
        header = messages.header(0, "board")  # the sensor's own clock must not matter
        events.append((time, "/lab/field", FIELD, messages.field_message(header, index, frame)))
    for time in np.arange(0, STOPS - 0.1, 0.02):
        pose = messages.pose_message(np.array([metre * motion(time), 0, 0.2, 0, 1, 0, 0]))
        if kind == POSE_STAMPED:
            pose = messages.make(kind, messages.header(0, "base"), pose)
        events.append((time, pose_topic, kind, pose))
    return sorted(events, key=lambda event: event[0])


def write(path, events, storage=StoragePlugin.MCAP, compression=CompressionMode.NONE):
    writer, store = Writer(path, version=8, storage_plugin=storage), messages.typestore()
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {
            topic: writer.add_connection(topic, kind, typestore=store)
            for topic, kind in dict(event[1:3] for event in events).items()
        }
        for index, (time, topic, kind, message) in enumerate(events):
            stamp = 1_800_000_000 * 10**9 + round(time * 1e9)
            writer.write(connections[topic], stamp, store.serialize_cdr(message, kind))
            if storage == StoragePlugin.MCAP and index % 70 == 69:
                writer.storage.close_chunk()
    return path


def assert_true_to_the_arm(recording, stops=STOPS):
    x = recording.poses[:, 0]
    np.testing.assert_allclose(x, 0.3 + 0.003 * np.arange(stops), atol=1e-9)
    np.testing.assert_allclose(recording.fields, field_at(x[:, None, None]), atol=1.5 * NOISE)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        (storage, compression)
        for storage in StoragePlugin
        for compression in CompressionMode
        if (storage, compression) != (StoragePlugin.SQLITE3, CompressionMode.STORAGE)
    ],
)
def test_every_storage_gives_one_averaged_row_for_each_stop(tmp_path, storage, compression):
    recording = read_recording(write(tmp_path / "bag", stream(), storage, compression))
    assert_true_to_the_arm(recording)
    assert recording.noise == pytest.approx(NOISE, rel=0.2)
    assert set(recording.episodes) == {0}
    assert not recording.simulated


@pytest.mark.parametrize("delay", [0.2, 0.4])
def test_frames_that_a_slow_board_took_on_the_way_are_left_out(tmp_path, delay):
    assert_true_to_the_arm(read_recording(write(tmp_path / "bag", stream(delay))))


def test_the_vendors_unstamped_pose_will_do(tmp_path):
    events = stream(pose_topic="/rm_driver/udp_arm_position", kind=POSE)
    assert_true_to_the_arm(read_recording(write(tmp_path / "bag", events)))


def test_a_humble_bag_needs_no_message_definitions(tmp_path):
    bag = write(tmp_path / "bag", stream(), StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    assert_true_to_the_arm(read_recording(bag))


def test_a_split_bag_is_one_episode_and_separate_bags_are_not(tmp_path):
    events = stream()
    parts = [write(tmp_path / "a", events[:410]), write(tmp_path / "b", events[410:])]
    assert set(read_recording(parts).episodes) == {0, 1}

    (tmp_path / "split").mkdir()
    for number, part in zip([9, 10], parts, strict=True):
        shutil.copy(next(part.glob("*.mcap")), tmp_path / "split" / f"split_{number}.mcap")
    (tmp_path / "split" / "split_11.mcap").touch()
    recording = read_recording(tmp_path / "split")
    assert_true_to_the_arm(recording)
    assert set(recording.episodes) == {0}


def test_an_mcap_that_was_never_closed_keeps_all_its_whole_chunks(tmp_path):
    bag = write(tmp_path / "bag", stream())
    (bag / "metadata.yaml").unlink()
    whole = (bag / "bag.mcap").read_bytes()
    (bag / "bag.mcap").write_bytes(whole[: len(whole) // 2])
    assert_true_to_the_arm(read_recording(bag), stops=6)
    assert (bag / "bag.mcap").read_bytes() == whole[: len(whole) // 2]


def test_a_database_that_was_never_closed_keeps_what_is_in_its_log(tmp_path):
    source = write(tmp_path / "source", stream(), StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(source / "source.db3")) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL;")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(source, tmp_path / "killed", ignore=shutil.ignore_patterns("*.yaml"))
    assert_true_to_the_arm(read_recording(tmp_path / "killed"))


@pytest.mark.parametrize("silent", ["/lab/field", "/lab/arm/pose"])
def test_a_gap_in_either_stream_ends_an_episode(tmp_path, silent):
    events = [event for event in stream() if not (event[1] == silent and 4.8 < event[0] < 6.9)]
    recording = read_recording(write(tmp_path / "bag", events))
    assert recording.episodes.tolist() == [0] * 5 + [1] * 5


def test_a_frozen_board_and_an_invalid_chip_yield_no_readings(tmp_path):
    events = stream()
    frames = [(time, message) for time, topic, _, message in events if topic == "/lab/field"]
    for time, message in frames:
        message.valid[2] = time > 1
        if time > 9.8:
            message.field = frames[195][1].field
    recording = read_recording(write(tmp_path / "bag", events))
    assert len(recording) == 10
    assert recording.rejects == {"stops at which the field was frozen or had not settled": 2}
    assert np.argwhere(np.isnan(recording.fields).any(axis=-1)).tolist() == [[0, 2]]


def test_of_two_pose_topics_the_user_chooses(tmp_path):
    other = [e for e in stream(pose_topic="/goal", motion=lambda _: 0.1) if e[1] == "/goal"]
    bag = write(tmp_path / "bag", stream(pose_topic="/tool") + other)
    with pytest.raises(InputError, match=r"(?s)--pose-topic.*/goal.*/tool"):
        read_recording(bag)
    assert_true_to_the_arm(read_recording(bag, pose_topic="tool"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"motion": lambda time: 0.3 + 0.005 * time}, "no still moment"),
        ({"metre": 1000}, "looks like mm"),
    ],
)
def test_a_bag_of_no_use_says_why(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_recording(write(tmp_path / "bag", stream(**changes)))


@pytest.mark.parametrize(
    ("name", "message"), [("a.mcap", "damaged"), ("a.db3", "damaged"), ("a.txt", "not a bag")]
)
def test_a_folder_of_other_things_gets_a_message(tmp_path, name, message):
    (tmp_path / name).write_text("not a bag at all")
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path)


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite3"])
def test_a_foreign_bag_by_rosbag2_gets_a_list_of_its_topics(name):
    bag = CHECKOUT.parent / "shared" / "data" / "bags" / name
    if not bag.exists():
        pytest.skip(f"rosbag2's sample bag is not at {bag}")
    with pytest.raises(InputError, match=r"/topic \(std_msgs/msg/String\): \d+ messages"):
        read_recording(bag)


@pytest.mark.parametrize("name", ["Field.msg", "ArmState.msg"])
def test_the_layouts_are_those_of_the_message_package(name):
    ours = Path(magservo_core.bags.__file__).with_name(name)
    assert ours.read_text() == (CHECKOUT / "src" / "magservo_msgs" / "msg" / name).read_text()
