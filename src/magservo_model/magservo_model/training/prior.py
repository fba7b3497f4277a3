"""Training from few poses: fit the physics, pretrain on it, then refine on the recording."""

from dataclasses import dataclass, replace

import numpy as np

from magservo_core import poses
from magservo_core.arrays import DEG, MM, Array, Mask
from magservo_core.readout import describe_size
from magservo_core.recording import Recording
from magservo_core.rig import Arm, Rig
from magservo_core.walks import plan_walks
from magservo_model.actions import ACTION_SCALE
from magservo_model.model import Model
from magservo_model.training.calibration import excited_directions
from magservo_model.training.pipeline import Split, assess, provenance, train
from magservo_model.training.settings import TrainSettings
from magservo_model.training.stages import Progress
from magservo_model.training.verdict import Verdict
from magservo_physics.fitting import Fit, Refined, covered, fit_recording, refine, rehearsal_rig

SYNTHETIC_POSES = 20_000
SYNTHETIC_STEPS = Arm(max_step=5 * MM, max_turn=5 * DEG)
MARGIN = 1.1
"""Synthetic poses reach this much further than real ones, as a network is poorest at its edges."""
REAL_SHARE = 0.08
"""Of the rows in refinement. The rest keep the model true between the recorded poses."""
REFINING_EFFORT = 1.5
STRONGEST = 2.0
"""Times the strongest recorded field. A synthetic pose beyond it is too near the board."""


@dataclass(frozen=True, eq=False)
class PriorResult:
    """The chosen model, and how it came about."""

    model: Model
    verdict: Verdict
    rig: Rig
    """The fitted twin, to rehearse on."""
    fit: Fit
    with_prior: Verdict
    model_free: Verdict | None
    """None if the physics explains the data, in which case no such model is trained."""

    @property
    def used_prior(self) -> bool:
        return self.verdict is self.with_prior

    @property
    def rehearsal_model(self) -> Model:
        """The model as `rig` needs it: bound to no arm's tool frame, and so to no real arm."""
        return replace(self.model, info=self.model.info.replace(simulated=True, tool_frame=None))

    def lines(self) -> list[str]:
        if self.model_free is None:
            return self.fit.describe()
        choice = (
            f"Held-out moves are recovered to {describe_size(self.with_prior.error)} with the "
            f"prior, and to {describe_size(self.model_free.error)} without. Keeping the model "
            f"{'with' if self.used_prior else 'without'} it."
        )
        return [*self.fit.describe(), choice]


def train_with_prior(
    recording: Recording,
    rig: Rig,
    settings: TrainSettings | None = None,
    progress: Progress | None = None,
) -> PriorResult:
    """Of `rig`, the fit uses the board's nominal grid and the number of magnets only."""
    settings = settings or TrainSettings()
    rng = np.random.default_rng(settings.seed)
    split = Split.of(recording, settings.seed)
    seen = recording.select(np.flatnonzero(~split.held_out))
    fit = fit_recording(seen, rig, rng)
    excited = excited_directions(split.training.actions)
    synthetic = _synthesise(refine(fit, seen, rng), seen, excited, rng)

    pretrained, _ = train(synthetic, settings, _named("pretraining", progress), rig.board)
    mixed, held_out = _mix(recording, split.held_out, synthetic)
    briefly = settings.replace(effort=REFINING_EFFORT * settings.effort)
    model, _ = train(mixed, briefly, _named("refining", progress), rig.board, pretrained, held_out)
    info = provenance(recording, settings)
    model = replace(model, info=info.replace(training=info.training | {"prior": True}))

    with_prior = assess(model, recording, settings.seed)
    candidates, model_free = [(model, with_prior)], None
    if not fit.explained:
        candidates.append(train(recording, settings, _named("model-free", progress), rig.board))
        model_free = candidates[-1][1]
    model, verdict = min(candidates, key=lambda entry: _score(entry[1]))
    twin = rehearsal_rig(fit, rig, recording)
    return PriorResult(model, verdict, twin, fit, with_prior, model_free)


def _synthesise(
    physics: Refined, real: Recording, excited: Array, rng: np.random.Generator
) -> Recording:
    """Noise-free walks on the fitted twin, over the `real` poses' range and along their axes."""
    box = covered(real.poses, poses.per_axis(0.01 * MM, 0), MARGIN)
    plan = plan_walks(Rig(arm=SYNTHETIC_STEPS, workspace=box), SYNTHETIC_POSES, rng)
    stops = np.array([walk.stops for walk in plan])
    # Actions are in the tool's frame, but a workspace's positions are in the arm's.
    to_arm = poses.orientation(np.array(box.centre)).as_matrix()
    axes = np.vstack([to_arm @ excited[:3], excited[3:]])
    moves = (stops - stops[:, :1]) / ACTION_SCALE @ axes @ axes.T * ACTION_SCALE
    tools = box.pose_at((stops[:, :1] + moves).reshape(-1, 6))
    episodes = np.arange(len(tools)) // stops.shape[1]

    fit = physics.fit
    fields = physics.reading(tools)
    peaks = np.abs(fields - fit.offsets).max(axis=(1, 2))
    recorded = np.abs(fit.reading(real.poses[:SYNTHETIC_POSES]) - fit.offsets).max()
    # A chip that the fit could not use goes on reading as it did.
    fields[:, ~fit.fitted] = real.fields[:, ~fit.fitted][rng.integers(len(real), size=len(tools))]
    walks = replace(real, episodes=episodes, poses=tools, fields=fields)
    return walks.select(np.flatnonzero(peaks < STRONGEST * recorded))


def _mix(real: Recording, held_out: Mask, synthetic: Recording) -> tuple[Recording, Mask]:
    """The real rows, copies of those that are not held out, and synthetic ones to make up."""
    seen = real.select(np.flatnonzero(~held_out))
    copies = int(REAL_SHARE * len(synthetic) / len(seen))
    parts = [real, *[seen] * copies, synthetic.select(np.arange(len(synthetic) - len(real)))]
    numbered = [np.unique(part.episodes, return_inverse=True)[1] for part in parts]
    mixed = replace(
        real,
        episodes=np.concatenate([len(parts) * each + k for k, each in enumerate(numbered)]),
        poses=np.concatenate([part.poses for part in parts]),
        fields=np.concatenate([part.fields for part in parts]),
    )
    return mixed, np.pad(held_out, (0, len(mixed) - len(real)))


def _score(verdict: Verdict) -> float:
    return float(np.linalg.norm(verdict.error / ACTION_SCALE[[0, 3]]))


def _named(phase: str, progress: Progress | None) -> Progress | None:
    return progress and (lambda stage, share: progress(f"{phase}: {stage}", share))
