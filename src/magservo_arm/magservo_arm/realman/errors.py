"""The controller's error codes, in words."""

from magservo_arm.realman.protocol import Message

PAST_JOINT_LIMIT = 0x1002
UNREACHABLE = 0x1003
COLLISION = 0x100D

_WORDS = {
    0x1001: "the link to a joint has failed",
    PAST_JOINT_LIMIT: "the target is past a joint's limit",
    UNREACHABLE: "the target is out of reach or singular",
    0x1004: "the real-time kernel has failed",
    0x1005: "the joints' bus has failed",
    0x1006: "the planner has failed",
    0x1007: "a joint went too fast",
    0x1008: "the link to the end board has failed",
    0x1009: "the speed limit was passed",
    0x100A: "the acceleration limit was passed",
    0x100B: "a brake is not released",
    0x100C: "it was dragged too fast",
    COLLISION: "a collision",
    0x100E: "there is no such work frame",
    0x100F: "there is no such tool frame",
    0x1010: "a joint is disabled",
    0x1011: "an arc could not be planned",
    0x1012: "a collision with itself",
    0x1013: "its fence was touched",
    0x1014: "a soft limit was passed",
    **dict.fromkeys(range(0x2001, 0x2006), "a device on the arm's end has failed"),
    0x5003: "the controller is too hot",
    **dict.fromkeys(range(0x5005, 0x5009), "the supply's current or voltage is out of range"),
    0x5009: "the real-time kernel has failed",
}


def error_codes(arm_state: Message) -> list[int]:
    """The codes in a state reply. Firmware writes `arm_err` and `sys_err`, `err`, or an `err` list.

    Zero means no error, also inside a list.
    """
    reported = (
        arm_state["err"] if "err" in arm_state else [arm_state["arm_err"], arm_state["sys_err"]]
    )
    codes = map(int, reported if isinstance(reported, list) else [reported])
    return [code for code in codes if code]


def explain(codes: list[int]) -> str:
    """One phrase for all of `codes`; empty if there are none."""
    unknown = "an error that RealMan's manual may explain"
    return "; ".join(f"{_WORDS.get(code, unknown)} (code 0x{code:04X})" for code in codes)
