"""`magservo follow`."""

from magservo_cli import servoing
from magservo_cli.common import TWIN_RIG, RigOption


def follow(
    name: servoing.NameArgument,
    rig: RigOption = TWIN_RIG,
    profile: servoing.ProfileOption = "default",
    tolerance: servoing.ToleranceOption = None,
    speed: servoing.SpeedOption = None,
    hold: servoing.HoldOption = False,
    single_step: servoing.SingleStepOption = False,
) -> None:
    """Servo along a taught path, from the field alone. The run is saved for `magservo report`."""
    servoing.servo_to(name, rig, "follow", profile, tolerance, speed, hold, single_step)
