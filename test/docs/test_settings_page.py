import runpy
from pathlib import Path

from magservo_control.settings import ServoSettings
from magservo_core.rig import Arm, Board, Chip, Magnet, Tool, Twin, Workspace
from magservo_core.rig.board import Binary
from magservo_model.training.settings import TrainSettings

CHECKOUT = Path(__file__).parents[2]
PAGE = (CHECKOUT / "docs" / "settings.md").read_text(encoding="utf-8")


def test_the_page_says_what_the_settings_classes_do():
    page = runpy.run_path(str(CHECKOUT / "tools" / "settings_page.py"))["page"]()
    assert page == PAGE, "Run: ./run exec python tools/settings_page.py > docs/settings.md"


def test_no_setting_is_missing_from_it():
    classes = Arm, Binary, Board, Chip, Magnet, Tool, Twin, Workspace, ServoSettings, TrainSettings
    assert [n for each in classes for n in each.model_fields if f"| `{n}` |" not in PAGE] == []
