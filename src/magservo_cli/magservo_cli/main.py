"""The entry point of `magservo`. It imports only the command that was asked for."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from magservo_cli import __version__
from magservo_core.errors import MagServoError

# Command NAME is the function NAME, or the group `app`, in commands/NAME.py. The summaries stand
# here so that listing them imports nothing. The order is that of a day's work.
COMMANDS = {
    "demo": "Teach a target and reach it, on the twin.",
    "up": "Start the nodes, and leave them waiting for goals.",
    "rig": "Write a rig file around the arm's present pose.",
    "doctor": "Check the install, the board and, on request, the arm.",
    "enable": "Allow the arm to move.",
    "stop": "Stop the arm now.",
    "reset": "Clear a latched fault.",
    "jog": "Move the tool by a small amount.",
    "home": "Move the tool to the workspace's centre.",
    "park": "Move the tool away from the board, along a taught route.",
    "background": "Measure the field without the magnets.",
    "collect": "Explore the workspace and record training data.",
    "simulate": "Write training data from the twin.",
    "train": "Train a model on bags or tables.",
    "teach": "Store a target or a path under a name.",
    "reach": "Servo to a taught target.",
    "follow": "Servo along a taught path.",
    "evaluate": "Run the paper's protocol and save the results.",
    "report": "Make a page, figures and tables from a saved run.",
    "bench": "Measure accuracy, robustness and speed on the twin.",
}

_NEEDS_ROS = "ROS 2 and a built workspace. In a checkout, start it with ./run"
_REMEDIES = {
    "torch": 'PyTorch. In a checkout: pip install ".[train]"',
    "pytorch_mppi": 'pytorch-mppi. In a checkout: pip install ".[bench]"',
    "rclpy": _NEEDS_ROS,
    "magservo_msgs": _NEEDS_ROS,
}


def build_app(chosen: str | None = None) -> typer.Typer:
    """The command line, in which only the `chosen` command is loaded."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich's help pages take longer to import than all the rest.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_magservo)
    for name, summary in COMMANDS.items():
        if name != chosen:
            app.command(name, help=summary)(lambda: None)
            continue
        module = import_module(f"magservo_cli.commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app


def run(args: Sequence[str]) -> int:
    """Run `magservo ARGS` in this process, and return its exit code."""
    chosen = next((arg for arg in args if not arg.startswith("-")), None)
    try:
        build_app(chosen)(list(args), prog_name="magservo")
    except SystemExit as end:
        return int(end.code or 0)
    except MagServoError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        remedy = _REMEDIES.get(str(error.name).partition(".")[0])
        if remedy is None:
            raise
        return _fail(f"This command needs {remedy}")
    return 0


def main() -> None:
    sys.exit(run(sys.argv[1:]))


def _fail(message: str) -> int:
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {message}", err=True)
    return 1


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"magservo {__version__}")
        raise typer.Exit


def _magservo(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Six-axis robot servoing from a magnetometer array, through a learned latent model."""
