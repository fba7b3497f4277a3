"""`magservo train`."""

from pathlib import Path
from typing import Annotated

import typer

from magservo_cli.common import ForceOption, console, progress_bar


def train(
    data: Annotated[list[Path], typer.Argument(help="Bags or tables of the same rig.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="MODEL.npz", show_default="the rig's own model"),
    ] = None,
    rig: Annotated[
        Path | None, typer.Option(metavar="RIG.yaml", help="Gives the board's layout.")
    ] = None,
    prior: Annotated[
        bool,
        typer.Option("--prior", help="Fit the rig's physics first, so that 500 poses are enough."),
    ] = False,
    seed: Annotated[int, typer.Option(help="The same seed and data give the same model.")] = 0,
    effort: Annotated[float, typer.Option(help="Multiplies the training time.")] = 1.0,
    device: Annotated[str, typer.Option(help="cpu, or cuda (untested).")] = "cpu",
    pose_topic: Annotated[
        str | None, typer.Option(help="The topic of the tool's pose, if a bag has several.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Train a model, and say how good it is."""
    from magservo_core.data import read_recording
    from magservo_core.errors import InputError
    from magservo_core.files import check_free
    from magservo_core.rig import save_rig
    from magservo_core.store import Store

    store = None if rig is None else Store(rig)
    if output is None and store is not None:
        output = store.model_path
    if output is None:
        raise InputError("Say where the model goes: -o MODEL.npz, or --rig for that rig's own.")
    if prior and store is None:
        raise InputError("--prior needs --rig, for the board's grid and the number of magnets.")
    fitted_rig = output.with_name(f"{output.stem}_twin.yaml")
    for path in [output, fitted_rig] if prior else [output]:
        check_free(path, force)
    recording = read_recording(data, pose_topic=pose_topic)
    for reason, count in recording.rejects.items():
        console.print(f"Left out {count:,}: {reason}.")

    from magservo_model import training

    settings = training.TrainSettings.parse({"seed": seed, "effort": effort, "device": device})
    with progress_bar("Training") as update:

        def progress(stage: str, share: float) -> None:
            update(share, f"Training: {stage}")

        if prior and store is not None:
            from magservo_model.training.prior import train_with_prior

            result = train_with_prior(recording, store.rig, settings, progress)
            model, verdict = result.model, result.verdict
        else:
            board = None if store is None else store.rig.board
            model, verdict = training.train(recording, settings, progress, board)
    model.save(output, force)
    console.print(f"Wrote the model {model.id} to {output}.")
    if prior:
        console.print(*result.lines(), sep="\n")
        save_rig(result.rig, fitted_rig, force)
        result.rehearsal_model.save(Store(fitted_rig).model_path, overwrite=True)
        console.print(f"Wrote the fitted twin to {fitted_rig}. Name it as a rig to rehearse.")
    if recording.simulated:
        console.print("The data is simulated, so this model can drive only a twin.")
    console.print(*verdict.lines(), sep="\n")
