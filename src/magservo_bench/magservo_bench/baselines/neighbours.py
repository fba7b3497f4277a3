"""Looking a field up among the recorded ones."""

import numpy as np

from magservo_core.arrays import Array, Indices, finite_chips
from magservo_core.recording import Recording


class Neighbours:
    """The recording's whole rows, less its background. A chip that never worked reads zero."""

    def __init__(self, recording: Recording) -> None:
        fields = recording.corrected()
        finite = finite_chips(fields)
        working = finite.mean(axis=0) > 0.5
        whole = finite[:, working].all(axis=1)
        self.poses = recording.poses[whole]
        self.fields = np.where(working[:, None], fields[whole], 0)
        self._flat = self.fields.reshape(len(self.fields), -1)
        self._squares = np.sum(self.fields**2, axis=-1)

    def nearest(self, field: Array, count: int = 1) -> Indices:
        """The rows most like `field` on its valid chips, the nearest first."""
        valid = finite_chips(field)
        seen = np.where(valid[:, None], field, 0).ravel()
        distances = self._squares @ valid - 2 * self._flat @ seen
        rows = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
        return rows[np.argsort(distances[rows])]
