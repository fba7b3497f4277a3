"""Training. Importing this package loads torch."""

from magservo_model.training.pipeline import assess, train
from magservo_model.training.settings import TrainSettings
from magservo_model.training.stages import Progress
from magservo_model.training.verdict import Verdict

__all__ = ["Progress", "TrainSettings", "Verdict", "assess", "train"]
