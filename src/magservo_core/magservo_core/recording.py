"""Settled poses with their fields: what training and fitting learn from."""

from dataclasses import dataclass, field, replace

from magservo_core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Recording:
    """One row for each settled pose. Any two nearby rows of an episode make a transition."""

    episodes: Indices
    """(n,) Rows on either side of a gap, or from different sources, never share a number."""
    poses: Array
    """(n, 7) The tool in the arm's frame."""
    fields: Array
    """(n, sensors, 3) Raw tesla, with NaN for an invalid chip."""
    background: Array | None = None
    """(sensors, 3) Rows taken under another background are corrected to this one."""
    noise: Array | None = None
    """(sensors, 3) Standard deviation of one frame, if the source held repeated frames."""
    simulated: bool = False
    tool_frame: Array | None = None
    """(7,) The tool point in the flange's frame, if the source says."""
    rejects: dict[str, int] = field(default_factory=dict)
    """How many rows or moments were left out, by reason."""

    def __len__(self) -> int:
        return len(self.poses)

    @property
    def sensors(self) -> int:
        return int(self.fields.shape[1])

    def corrected(self) -> Array:
        """The fields less the background, which is taken as zero if there is none."""
        return self.fields if self.background is None else self.fields - self.background

    def select(self, rows: Indices) -> "Recording":
        """The same recording, with only some of its rows."""
        return replace(
            self, episodes=self.episodes[rows], poses=self.poses[rows], fields=self.fields[rows]
        )
