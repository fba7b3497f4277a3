"""`magservo reset`."""

from magservo_cli.common import TWIN_RIG, RigOption, console


def reset(rig: RigOption = TWIN_RIG) -> None:
    """Clear a latched fault, once its cause is gone. Nothing moves."""
    from magservo_arm.ros import services
    from magservo_core.rig import load_rig

    settings = load_rig(rig)
    services.reset(settings)
    advice = "" if settings.simulated else " Run `magservo enable` to allow motion."
    console.print(f"No fault is latched.{advice}")
