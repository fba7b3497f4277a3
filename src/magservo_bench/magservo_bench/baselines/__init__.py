"""Other controllers to measure `Servo` against, behind its `start` and `step`.

Each is built from a recording and the nominal rig, and each averages frames through the measured
increments, as the default profile does.
"""

from magservo_bench.baselines.catalogue import BASELINES, prepare
from magservo_bench.baselines.controller import REACH, WAYPOINT, Baseline, Budget

__all__ = ["BASELINES", "REACH", "WAYPOINT", "Baseline", "Budget", "prepare"]
