"""A trained model: its verbs and its file."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from scipy.spatial.transform import Rotation

from magservo_core.arrays import Array, Mask, as_array, finite_chips
from magservo_core.errors import InputError
from magservo_core.files import read_archive, write_archive
from magservo_model.actions import ACTION_SCALE, name_directions, to_action, to_increment
from magservo_model.info import Provenance, Thresholds
from magservo_model.networks import Networks, layer_shapes, numpy_networks
from magservo_model.preprocessing import Standardiser

TWIN_MODEL = Path(__file__).with_name("twin.npz")
FORMAT_VERSION = 1
_PROBE = 0.05
_PROBES = _PROBE * np.concatenate([np.zeros((1, 6)), np.eye(6), -np.eye(6)])


@dataclass(frozen=True, eq=False)
class Model:
    """Weights, normalisation, thresholds and provenance. It holds no state between frames."""

    weights: dict[str, Array]
    mean: Array
    """(3,) μ of Eq. 2, in tesla."""
    deviation: Array
    """(3,) σ of Eq. 2, in tesla."""
    noise: Array
    """(sensors, 3) Standard deviation of one training row's noise, in tesla."""
    layout: Array
    """(sensors, 3) Nominal chip positions, to any scale; zeros if unknown."""
    directions: Array
    """(6, n) Orthonormal actions that were excited in training and that the field shows."""
    extent: Array
    """(2, 6) Least and greatest chart coordinates in training."""
    thresholds: Thresholds
    info: Provenance
    background: Array | None = None
    """(sensors, 3) B_e of Eq. 2. None if the recording had none, so that it learned raw fields."""

    @property
    def sensors(self) -> int:
        return len(self.noise)

    @cached_property
    def id(self) -> str:
        """A digest of every array, the same for the same model wherever it is loaded."""
        digest = hashlib.sha256()
        for _, array in sorted(self._arrays().items()):
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def networks(self) -> Networks[Array]:
        return numpy_networks(self.weights)

    @cached_property
    def standardiser(self) -> Standardiser:
        return Standardiser(self.mean, self.deviation)

    @cached_property
    def observable(self) -> Array:
        """(6, 6) Projects an increment onto the directions that this model can servo."""
        return ACTION_SCALE[:, None] * (self.directions @ self.directions.T) / ACTION_SCALE

    @cached_property
    def held(self) -> tuple[str, ...]:
        """The names of the directions that it cannot servo, and holds still."""
        return name_directions(null_space(self.directions.T))

    def correct(
        self, field: Array, background: Array | None = None, earlier: Array | None = None
    ) -> Array:
        """Take away `background`, or else that of training.

        A model that learned raw fields expects the background to be left in. For it, only the
        change since an `earlier` background is taken away.
        """
        if self.background is not None:
            return field - (self.background if background is None else background)
        return field if background is None or earlier is None else field - (background - earlier)

    def encode(self, corrected: Array, mask: Mask) -> Array:
        """Eqs. 2 to 5, for corrected fields (…, sensors, 3)."""
        return self.networks.encode(self.standardiser.inputs(corrected, mask))

    def encode_frame(self, field: ArrayLike, background: Array | None = None) -> Array:
        """The latent of one raw frame. NaN masks a chip."""
        frame = as_array(field, (self.sensors, 3), "A frame for this model")
        corrected = self.correct(frame, background)
        return self.encode(corrected, finite_chips(corrected))

    def decode(self, latent: Array) -> Array:
        """The corrected field, (…, sensors, 3) in tesla, that a latent stands for."""
        return self.standardiser.restore(self.networks.decode(latent))

    def jacobian(self, latent: Array) -> Array:
        """Eq. 20: (…, latent, 6), per normalised action."""
        return self.networks.jacobian(latent)

    def linearise(self, latent: Array, jacobian: Array) -> tuple[Array, Array]:
        """The decoded field, (…, 3 × sensors), and its slope per action, (…, 3 × sensors, 6)."""
        probed = self.decode(latent[..., None, :] + _PROBES @ jacobian.swapaxes(-1, -2))
        probed = probed.reshape(*probed.shape[:-2], -1)
        slope = (probed[..., 1:7, :] - probed[..., 7:, :]) / (2 * _PROBE)
        return probed[..., 0, :], slope.swapaxes(-1, -2)

    def bearing(self, latent_from: Array, latent_to: Array) -> Array:
        """A rough increment between two latents, however far apart they are."""
        start, end = self.networks.chart(np.array([latent_from, latent_to])) * ACTION_SCALE
        undo = Rotation.from_rotvec(-start[..., 3:])
        turn = (undo * Rotation.from_rotvec(end[..., 3:])).as_rotvec()
        shift = (undo.as_matrix() @ (end - start)[..., :3, None])[..., 0]
        return np.concatenate([shift, turn], axis=-1) @ self.observable.T

    def displacement(self, field_from: ArrayLike, field_to: ArrayLike) -> Array:
        """The increment, (6,) in metres and radians, that turns one raw reading into the other."""
        pair = np.stack(
            [
                as_array(f, (self.sensors, 3), "A field for this model")
                for f in (field_from, field_to)
            ]
        )
        masks = finite_chips(pair)
        if 2 * masks.all(axis=0).sum() <= self.sensors:
            raise InputError("More than half of the chips must be finite in both fields.")
        return self.displacements(self.correct(pair[:1]), self.correct(pair[1:]))[0]

    def displacements(self, corrected_from: Array, corrected_to: Array) -> Array:
        """`displacement` for stacks of corrected fields.

        From the chart's guess, it rolls both ends towards each other and closes the gap between
        them, as the latents show it and as the decoder does. The three err in different ways when
        data is sparse, so the answer is a blend.
        """
        ends = np.stack([corrected_from, corrected_to])
        shared = finite_chips(ends[0] - ends[1])
        latents = self.encode(ends, np.stack([shared, shared]))
        weight = (shared[..., None] / self.noise).reshape(len(corrected_to), -1)
        # What the decoder misses at each end is carried along, or it would swamp small moves.
        missed = np.nan_to_num(ends - self.decode(latents)).reshape(2, *weight.shape)
        action = guess = to_action(self.bearing(*latents))
        pieces = 1 + min(int(np.nan_to_num(np.abs(guess)).max() / 4), 8)
        for _ in range(3):
            met = latents
            for _ in range(pieces):
                met = self.networks.advance(met, np.stack([action, -action]) / (2 * pieces))
            jacobians = self.jacobian(met)
            field, slopes = self.linearise(met, jacobians)
            by_field = self._closing(weight[..., None] * slopes, weight * (field + missed))
            action = action + (by_field + self._closing(jacobians, met)) / 2
        return to_increment((2 * action + guess) / 3)

    def _closing(self, slopes: Array, values: Array) -> Array:
        """The action that takes `values[0]` to `values[1]`, along the mean of their slopes."""
        inverse = self.directions @ np.linalg.pinv(slopes.mean(axis=0) @ self.directions)
        return (inverse @ (values[1] - values[0])[..., None])[..., 0]

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        header = {"thresholds": self.thresholds.model_dump(), "info": self.info.model_dump()}
        write_archive(Path(path), "model", FORMAT_VERSION, header, self._arrays(), overwrite)

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        header, arrays = read_archive(Path(path), "model", FORMAT_VERSION)
        _check_arrays(arrays, path)
        weights = {name: arrays.pop(name) for name in list(arrays) if "." in name}
        return cls(
            weights=weights,
            thresholds=Thresholds.parse(header.get("thresholds", {}), f"{path}: thresholds"),
            info=Provenance.parse(header.get("info", {}), f"{path}: info"),
            **arrays,
        )

    def _arrays(self) -> dict[str, Array]:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return self.weights | {k: v for k, v in own.items() if isinstance(v, np.ndarray)}


def _check_arrays(arrays: dict[str, Array], path: str | Path) -> None:
    """Raise unless the file holds exactly a model's arrays, finite and of shapes that agree."""

    def size(name: str, axis: int) -> int:
        return (*np.shape(arrays.get(name, 0)), 0, 0)[axis]

    sensors = size("noise", 0)
    expected = layer_shapes(sensors, size("decoder.in.weight", 0), size("decoder.in.weight", 1))
    expected |= {"mean": (3,), "deviation": (3,), "extent": (2, 6)}
    expected |= {"noise": (sensors, 3), "layout": (sensors, 3)}
    expected |= {"directions": (6, size("directions", 1))}
    if "background" in arrays:
        expected["background"] = (sensors, 3)
        arrays = arrays | {"background": np.nan_to_num(arrays["background"])}  # NaN: a dead chip
    for name in sorted(expected.keys() | arrays.keys()):
        array = arrays.get(name, np.array(np.nan))
        if (
            array.shape != expected.get(name)
            or array.dtype.kind != "f"
            or not np.isfinite(array).all()
        ):
            raise InputError(
                f"The model {path} is damaged: '{name}' is missing, misshapen or not finite. "
                "Restore the file or train again."
            )
