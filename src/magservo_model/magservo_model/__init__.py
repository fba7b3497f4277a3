"""The learned latent model. Running it needs NumPy; only `magservo_model.training` needs torch."""

from magservo_model.model import TWIN_MODEL, Model
from magservo_model.observation import Observation
from magservo_model.observer import Observer

__all__ = ["TWIN_MODEL", "Model", "Observation", "Observer"]
