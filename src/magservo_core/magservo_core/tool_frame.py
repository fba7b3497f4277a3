"""Increments are expressed in the tool's frame, so data from two tool frames must not mix."""

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array
from magservo_core.errors import InputError

_SAME = np.array([0.1 * MM, 0.2 * DEG])


def check_tool_frame(what: str, stored: Array | None, present: Array | None) -> None:
    """Refuse `what`, made under the tool frame `stored`, if that is not the `present` one."""
    if stored is None or present is None:
        return
    apart = poses.magnitude(poses.between(np.asarray(stored), np.asarray(present)))
    if np.any(apart > _SAME):
        raise InputError(
            f"{what} was made under another tool_frame, {apart[0] / MM:.1f} mm and "
            f"{apart[1] / DEG:.1f}° from this one. Restore that tool frame on the arm's "
            "controller, or make it again."
        )
