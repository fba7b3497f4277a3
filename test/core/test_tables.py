from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from magservo_core import poses
from magservo_core.data import read_recording
from magservo_core.errors import InputError
from magservo_core.recording import Recording
from magservo_core.tables import read_poses, write_table

RNG = np.random.default_rng(0)
RECORDING = Recording(
    np.array([0, 0, 1, 1, 1]),
    poses.make_pose(RNG.uniform(-0.3, 0.3, (5, 3)), Rotation.from_rotvec(RNG.normal(size=(5, 3)))),
    RNG.normal(0, 50e-6, (5, 2, 3)),
)
DOWN = np.array([0.0, 1, 0, 0])


@pytest.fixture
def saved(tmp_path):
    """Write a recording as a table, pass its text through `change`, and return the path."""

    def save(change=str, recording=RECORDING, name="table.csv"):
        path = tmp_path / name
        write_table(recording, path)
        path.write_bytes(change(path.read_text()).encode())
        return path

    return save


def each_line(change):
    return lambda text: "\n".join(change(line) for line in text.splitlines())


def with_cell(row, column, value):
    def change(text):
        rows = [line.split(",") for line in text.splitlines()]
        rows[row][column] = value
        return "\n".join(",".join(cells) for cells in rows)

    return change


HABITS = {
    "as written": str,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda line: ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(","))
    ),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with spaces": lambda text: text.replace(",", "   "),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "a title": lambda text: "Run 3, Tuesday; x, y and z\n\n" + text,
    "numpy's commented header": lambda text: "# " + text,
    "units in the header": lambda text: text.replace(",x,", ",x [m],").replace("bx0", "Bx_0 (T)"),
    "another column and a trailing separator": each_line(lambda line: f"note,{line},"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_table_reads_the_same_however_it_was_saved(saved, habit):
    found = read_recording([saved(HABITS[habit])])
    np.testing.assert_array_equal(found.episodes, RECORDING.episodes)
    np.testing.assert_allclose(found.poses, RECORDING.poses, rtol=1e-8)
    np.testing.assert_allclose(found.fields, RECORDING.fields, rtol=1e-8)
    assert not found.rejects


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_cell(2, 9, "oops"), "line 3: 'oops' in the column 'by0'"),
        (with_cell(2, 0, ""), "line 3: the episode is blank"),
        (with_cell(3, 7, "90"), "line 4: .* unit quaternion"),
        (with_cell(0, 7, "w"), "no header with the columns qw\\."),
        (with_cell(0, 12, "spare"), "'by1' is missing"),
        (with_cell(0, 12, "bx1"), "'bx1' is there more than once"),
        (with_cell(0, 1, "x (cm)"), "is in cm"),
        (lambda text: text.replace(".", ","), "line 2: .* decimal commas"),
        (lambda text: text[:-30], "line 6: it has"),
        (lambda text: text.splitlines()[0], "no rows"),
        (lambda text: "", "no header"),
    ],
)
def test_a_faulty_table_gets_a_message_that_names_the_place(saved, change, message):
    with pytest.raises(InputError, match=message):
        read_recording([saved(change)])


@pytest.mark.parametrize(
    ("metre", "tesla", "message"),
    [(1e3, 1, "looks like mm"), (1, 1e6, "looks like µT"), (1, 1e4, "gauss"), (1, 1e3, "mT")],
)
def test_values_in_another_unit_are_named_as_such(saved, metre, tesla, message):
    scaled = replace(
        RECORDING,
        poses=RECORDING.poses * np.repeat([metre, 1], [3, 4]),
        fields=RECORDING.fields * tesla,
    )
    with pytest.raises(InputError, match=message):
        read_recording([saved(recording=scaled)])


def test_a_blank_reading_masks_its_chip_and_a_blank_pose_drops_its_row(saved):
    found = read_recording(saved(lambda text: with_cell(1, 9, "")(with_cell(5, 2, "NaN")(text))))
    assert np.isnan(found.fields).sum() == np.isnan(found.fields[0, 0]).sum() == 3
    assert (len(found), found.rejects) == (4, {"no pose": 1})


def test_sources_never_share_an_episode_and_one_named_twice_counts_once(saved):
    first, second = saved(), saved(name="second.csv")
    found = read_recording([first, second, first])
    assert found.episodes.tolist() == [0, 0, 1, 1, 1, 2, 2, 3, 3, 3]


def test_tables_of_two_boards_are_refused(saved):
    other = saved(recording=replace(RECORDING, fields=RECORDING.fields[:, :1]), name="other.csv")
    with pytest.raises(InputError, match=r"other\.csv has 1 sensors"):
        read_recording([saved(), other])


def test_simulated_data_stays_marked_through_a_table(saved):
    assert not read_recording(saved()).simulated
    assert read_recording(saved(str, replace(RECORDING, simulated=True), "twin.csv")).simulated


def test_a_path_of_positions_takes_the_given_orientation(tmp_path):
    (tmp_path / "path.csv").write_text("Z;X;Y\n0,2;0,3;0\n0,2;0,31;0\n")
    expected = [[0.3, 0, 0.2, *DOWN], [0.31, 0, 0.2, *DOWN]]
    np.testing.assert_allclose(read_poses(tmp_path / "path.csv", DOWN), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z,roll,pitch,yaw\n0.3,0,0.2,180,0,0", "Give a quaternion"),
        ("x,y,z,qx,qy,qz\n0.3,0,0.2,0,1,0", "'qw' is missing"),
        ("x,y,z\n0.3,,0.2", "line 2"),
        ("x,y,z\n# a note\n#DIV/0!,0,0.2", "line 3: '#DIV/0!'"),
        ("x,y,z\n300,0,200", "looks like mm"),
    ],
)
def test_a_path_is_never_guessed_at(tmp_path, text, message):
    (tmp_path / "path.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_poses(tmp_path / "path.csv", DOWN)
