"""The sensor node: serial bytes in, `field` and `/diagnostics` out."""

import threading
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from magservo_msgs.msg import Field
from rclpy.clock import Clock, ClockType

from magservo_core.arrays import finite_chips
from magservo_core.errors import DeviceError, InputError
from magservo_core.graph import BOARD_FRAME
from magservo_core.ros import convert, qos
from magservo_core.ros.node import RigNode, run_node
from magservo_sensor.monitor import Monitor, Summary
from magservo_sensor.port import port_of
from magservo_sensor.stream import BoardStream, Reading

_PERIOD = 1.0  # of diagnostics, in seconds (REP 107)
_LEVELS = {
    "ok": DiagnosticStatus.OK,
    "warning": DiagnosticStatus.WARN,
    "error": DiagnosticStatus.ERROR,
}


class SensorNode(RigNode):
    """Publishes each frame from the thread that read it, so that none waits for the executor.

    If the user's own node publishes `field`, this one only watches it for diagnostics.
    """

    def __init__(self) -> None:
        super().__init__("sensor")
        board = self.rig.board
        self._lock = threading.Lock()
        self._monitor = Monitor(board, time.monotonic())
        self._stream: BoardStream | None = None
        self._bad_message: str | None = None
        self._logged = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", qos.SENSOR)
        self.create_timer(_PERIOD, self._diagnose, clock=Clock(clock_type=ClockType.STEADY_TIME))
        if board.format == "topic":
            self.create_subscription(Field, "field", self._watch, qos.SENSOR)
        else:
            self._field = self.create_publisher(Field, "field", qos.SENSOR)
            self._stream = BoardStream(board, port_of(self.rig), self._publish)
            self._stream.start()

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()

    def _publish(self, reading: Reading) -> None:
        header = self.header(BOARD_FRAME)
        self._field.publish(convert.field_to_msg(reading.field, header, reading.sequence))
        with self._lock:
            self._monitor.add(reading.sequence, reading.faults)

    def _watch(self, msg: Field) -> None:
        try:
            frame = convert.field_from_msg(msg, self.rig.board.sensors)
        except InputError as error:
            self._bad_message = str(error)
            return
        self._bad_message = None
        invalid = np.flatnonzero(~finite_chips(frame))
        self._monitor.add(msg.sequence, dict.fromkeys(invalid.tolist(), "invalid"))

    def _diagnose(self) -> None:
        if self._stream is not None and not self._stream.running:
            raise DeviceError("The thread that reads the board has died; its error is above.")
        with self._lock:
            summary = self._monitor.summarise(time.monotonic(), self._why_silent())
        values = summary.values
        if self._stream is not None:
            values = {"Disconnections": str(self._stream.disconnections)} | values
        status = DiagnosticStatus(
            level=_LEVELS[summary.level],
            name=f"{self.get_fully_qualified_name()}: board",
            message=summary.message,
            hardware_id=str(self._stream.port) if self._stream else "",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._diagnostics.publish(DiagnosticArray(header=self.header(""), status=[status]))
        self._log_errors(summary)

    def _why_silent(self) -> str:
        if self._stream is None:
            return self._bad_message or f"Nothing publishes {self.resolve_topic_name('field')}."
        if self.rig.simulated and not self._stream.port.exists():
            return "The twin's board is not there. Is the twin running?"
        if self._stream.problem:
            return self._stream.problem
        if self._stream.raw:
            return "No frame parses from the board's bytes. `magservo doctor` shows them."
        return "The port is open, but the board sends nothing."

    def _log_errors(self, summary: Summary) -> None:
        error = summary.message if summary.level == "error" else ""
        if error and error != self._logged:
            self.get_logger().warning(error)
        elif self._logged and not error:
            self.get_logger().info("Frames are arriving.")
        self._logged = error


def main() -> int:
    return run_node(SensorNode)


if __name__ == "__main__":
    raise SystemExit(main())
