"""Fixtures that tests of several packages share."""

import numpy as np
import pytest
from hypothesis import settings

from magservo_core.rig import load_rig
from magservo_model import TWIN_MODEL, Model
from magservo_sim.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """No test may touch the user's stored twin."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAGSERVO_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def twin_rig():
    return load_rig()


@pytest.fixture(scope="session")
def twin_model():
    return Model.load(TWIN_MODEL)


@pytest.fixture
def twin_world(twin_rig):
    return World(twin_rig, np.random.default_rng(1))
