"""Every error that MagServo raises on purpose. Each message names the cause and the remedy."""


class MagServoError(Exception):
    """Base class: the message is fit to show to a user as it stands."""


class InputError(MagServoError, ValueError):
    """An argument, a setting or a file is not what was expected."""


class DeviceError(MagServoError):
    """The board, the arm or a node failed, timed out or cannot be reached."""


class RefusedError(MagServoError):
    """A guard turned a move or a goal down. Nothing moved."""
