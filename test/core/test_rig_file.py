import pytest

from magservo_core.errors import InputError
from magservo_core.rig import TWIN_RIG, Rig, load_rig, save_rig, update_rig

CLEAN = """\
board: {rows: 2, pitch: 0.035, format: justfloat, port: /dev/ttyACM0}
arm:
  driver: topics
"""


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "lab.yaml").write_bytes(text.encode())
        return tmp_path / "lab.yaml"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("board", "Board").replace("rows", "ROWS").replace("topics", "Topics"),
        CLEAN.replace("justfloat", "JustFloat").replace("0.035", "35e-3"),
        "---\n" + CLEAN + "tool:\n  # magnets: 1\n",
    ],
)
def test_a_rig_file_reads_the_same_however_it_was_typed(written, text):
    assert load_rig(written(text)) == load_rig(written(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "board: {rows: 3}", 'line 4: found duplicate key "board"'),
        ("tool: {magnets: 1, Magnets: 2}", "duplicate key 'magnets'"),
        ("board: {pitch: 60}", "board.pitch.*mm or degrees"),
        ("workspace: {centre: [0.3, 0, 0.2, 0, 1, 0, 0], tilt: [20, 20, 20]}", "tilt.*degrees"),
        ("workspace: {centre: [300, 0, 200, 0, 1, 0, 0]}", "workspace.centre looks like mm"),
        ("board: {surface: -120}", "board.surface looks like mm"),
        ("board:\n  pitch: 0,06", "board.pitch.*'0,06'"),
        ("board: {pich: 0.06}", "board.pich is not a setting"),
        ("name: größe", "name"),
        ("twin:", "twin.board_pose"),
        ("board:\n\trows: 4", "not valid YAML"),
        ("", "not a rig file"),
    ],
)
def test_a_faulty_rig_file_names_the_setting(written, text, message):
    with pytest.raises(InputError, match=message):
        load_rig(written(text))


@pytest.mark.parametrize(
    "rig", [load_rig(), Rig.parse({"name": "null", "board": {"port": 'a: "b" #c\n'}, "arm": {}})]
)
def test_a_saved_rig_reads_back_the_same_and_explains_itself(tmp_path, rig):
    save_rig(rig, tmp_path / "lab.yaml")
    assert load_rig(tmp_path / "lab.yaml") == rig
    assert "# Format version.\nversion: 1" in (tmp_path / "lab.yaml").read_text()


def test_an_update_keeps_comments_and_never_leaves_a_faulty_file(written):
    path = written("# Bench 2\nBoard:\n  Delay: 0.0  # measured in May\n")
    rig = update_rig(path, {"board": {"delay": 0.2}, "arm": {"settle": 0.1}})
    with pytest.raises(InputError, match=r"arm\.settle"):
        update_rig(path, {"arm": {"settle": -1}})
    assert load_rig(path) == rig
    assert (rig.board.delay, rig.arm.settle) == (0.2, 0.1)
    assert "# Bench 2\nBoard:\n  Delay: 0.2  # measured in May\n" in path.read_text()


def test_the_built_in_rig_is_never_updated():
    with pytest.raises(InputError, match="Copy it"):
        update_rig(TWIN_RIG, {})
