"""Quality of service. Everything is reliable, which is how RViz and rosbag2 subscribe."""

from rclpy.qos import DurabilityPolicy, QoSProfile

SENSOR = QoSProfile(depth=10)
"""Frames, latents, poses and joint states: a short queue, since old ones are of no use."""

NEWEST = QoSProfile(depth=1)
"""For a reader of a `SENSOR` topic that wants only the latest value."""

COMMAND = QoSProfile(depth=10)
"""Arm commands and their results. Never latched: a restarted driver must not find one waiting."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""State that a late joiner needs at once. Both ends must use it."""

LOG = QoSProfile(depth=1000)
"""Messages that somebody keeps, so that a reader's pause loses none."""
