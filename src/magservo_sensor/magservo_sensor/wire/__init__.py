"""Bytes to frames and back, for any board that the rig file can describe."""

from magservo_sensor.wire.codec import Parser, encode

__all__ = ["Parser", "encode"]
