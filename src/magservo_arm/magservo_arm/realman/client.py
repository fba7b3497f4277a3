"""The RealMan back end, for controllers of generations 3 and 4.

Replies carry no request id. So one query is in flight at a time, and a late reply ends the link
instead of being taken for the answer to the next question.
"""

import logging
import math
import socket
from collections import deque
from dataclasses import dataclass

from magservo_arm.backend import Reading, identity, is_near
from magservo_arm.kinematics import Chain
from magservo_arm.realman import errors, protocol, timing
from magservo_arm.realman.protocol import Message
from magservo_core import poses
from magservo_core.arrays import Array
from magservo_core.errors import DeviceError

REPLY_TIMEOUT = 1.0
_FRAMES_PERIOD = 1.0  # someone may change the frames from the pendant
_FINISH_GRACE = 0.2  # how late the finish event may be before we ask instead

# Each query is this tag after "get_", and its reply has the tag under "command" or "state".
_SOFTWARE = "arm_software_info"
_TOOL_FRAME = "current_tool_frame"
_WORK_FRAME = "current_work_frame"
_STATE = "current_arm_state"
_TRAJECTORY = "arm_current_trajectory"

_log = logging.getLogger(__name__)


@dataclass
class _Move:
    target: Array
    sent: float
    overdue: float
    accepted: bool = False


class RealMan:
    """A `Backend` on a connected socket. With a `token`, it talks only to the twin that has it."""

    def __init__(self, link: socket.socket, tolerance: float, token: str | None = None) -> None:
        link.setblocking(False)
        self.reading: Reading | None = None
        self.failure = ""
        self._link = link
        self._tolerance = tolerance
        self._token = token
        self._decoder = protocol.Decoder()
        self._queries = deque([_SOFTWARE])  # the first is in flight once `_asked` is set
        self._asked: float | None = None
        self._chain: Chain | None = None
        self._frames = {_TOOL_FRAME: identity(), _WORK_FRAME: identity()}
        self._frames_asked = -math.inf
        self._move: _Move | None = None
        self._unanswered_moves = 0

    @property
    def moving(self) -> bool:
        return self._move is not None

    def fileno(self) -> int:
        return self._link.fileno()

    def update(self, now: float) -> None:
        try:
            for message in self._decoder.feed(self._receive()):
                self._take(message)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise DeviceError(
                f"The arm's reply is not that of a RealMan RM75 ({error!r:.200}). Check "
                "arm.address and arm.port, and the controller's firmware."
            ) from None
        unaccepted = self._move.sent if self._move and not self._move.accepted else None
        for sent in (self._asked, unaccepted):
            if sent is not None and now - sent > REPLY_TIMEOUT:
                raise DeviceError(
                    f"The arm has not answered for {REPLY_TIMEOUT:g} s. Check its cable and power."
                )
        self._send_next_query(now)

    def ask(self, now: float) -> None:
        wanted = [_STATE]
        if now - self._frames_asked >= _FRAMES_PERIOD:
            self._frames_asked = now
            wanted = [_TOOL_FRAME, _WORK_FRAME, _STATE]
        if self._move and self._move.accepted and now > self._move.overdue:
            wanted.append(_TRAJECTORY)
        self._queries.extend([query for query in wanted if query not in self._queries])
        self._send_next_query(now)

    def move(self, pose: Array, speed: float, now: float) -> None:
        assert self.reading is not None  # the guard has judged this move from it
        self.failure = ""
        wire = protocol.pose_to_wire(pose)
        target = protocol.pose_from_wire(wire)
        increment = poses.between(self.reading.pose, target)
        # A controller's answer to a move of nothing is unknown. Poses are compared, not their
        # Euler angles, because a tool that points down sits on the wrap from +π to −π.
        if all(poses.magnitude(increment) < (0.5e-6, 0.9e-3)):
            return
        percent = timing.percent(speed)
        request = {"command": "movel", "pose": wire, "v": percent, "r": 0, "trajectory_connect": 0}
        self._send_motion(request, now)
        self._unanswered_moves += 1
        self._move = _Move(target, now, now + timing.duration(increment, percent) + _FINISH_GRACE)

    def stream(self, pose: Array, now: float) -> None:
        wire = protocol.fine_pose_to_wire(pose)
        self._send_motion({"command": "movep_follow", "pose_quat": wire}, now)

    def stop(self, now: float) -> None:
        self._move = None
        if self._token is None or self._chain is not None:  # else it may be no twin at all
            self._send({"command": "set_arm_stop"})

    def clear_errors(self, now: float) -> None:
        if self._chain is not None:
            self._send({"command": "clear_system_err"})

    def close(self) -> None:
        self._link.close()

    def _take(self, message: Message) -> None:
        tags = (message.get("command"), message.get("state"))
        if "current_trajectory_state" in tags:
            self._take_finish(message)
        elif "movel" in tags:
            self._take_acknowledgement(message)
        elif self._asked is not None and self._queries[0] in tags:
            asked, self._asked = self._asked, None
            self._take_answer(self._queries.popleft(), message, asked)

    def _take_acknowledgement(self, message: Message) -> None:
        self._unanswered_moves = max(0, self._unanswered_moves - 1)
        if self._move is None or self._unanswered_moves:
            return  # it is for a move that has been stopped since
        if message["receive_state"]:
            self._move.accepted = True
        else:
            self._move, self.failure = None, "The arm refused the move."

    def _take_finish(self, message: Message) -> None:
        # One that comes before the acknowledgement belongs to an earlier, stopped move.
        if self._move is None or not self._move.accepted or message.get("device", 0) != 0:
            return
        if not message["trajectory_state"]:
            self._move, self.failure = None, "The arm gave the move up."
        elif not message.get("trajectory_connect"):
            self._move = None

    def _take_answer(self, query: str, message: Message, asked: float) -> None:
        if query == _SOFTWARE:
            self._identify(message)
        elif query == _STATE:
            self._take_state(message["arm_state"], asked)
        elif query != _TRAJECTORY:
            self._frames[query] = protocol.pose_from_wire(message["pose"])
        elif (
            (self._move and asked > self._move.overdue and message["type"] == "none")
            and self.reading
            and is_near(self.reading.pose, self._move.target, self._tolerance)
        ):
            self._move = None  # it has arrived, though it never said so

    def _identify(self, software: Message) -> None:
        if self._token is not None and software.get("twin") != self._token:
            raise DeviceError("What answered is not this rig's twin. Start the twin again.")
        product = str(software["Product_version"])
        if not product.startswith("RM75"):
            raise DeviceError(
                f"The arm is a RealMan {product:.40}, and the guard knows the joints of the RM75 "
                "only. Drive it with `arm.driver: topics`."
            )
        self._chain = Chain.of(product)
        _log.info(
            "Connected to an %s, controller generation %d, firmware %s.",
            product,
            4 if "robot_controller_version" in software else 3,
            software.get("ctrl_info", {}).get("version", "unknown"),
        )

    def _take_state(self, state: Message, asked: float) -> None:
        assert self._chain is not None  # the software is the first query
        self.reading = Reading(
            pose=protocol.pose_from_wire(state["pose"]),
            asked=asked,
            tool_frame=self._frames[_TOOL_FRAME],
            work_frame=self._frames[_WORK_FRAME],
            joints=protocol.joints_from_wire(state["joint"]),
            chain=self._chain,
            error=errors.explain(errors.error_codes(state)),
        )

    def _send_motion(self, request: Message, now: float) -> None:
        """A new move wipes the arm's error, so a question about its state goes just ahead."""
        if not self._queries:
            self._queries.append(_STATE)
            self._send_next_query(now)
        self._send(request)

    def _send_next_query(self, now: float) -> None:
        if self._queries and self._asked is None:
            self._send({"command": f"get_{self._queries[0]}"})
            self._asked = now

    def _send(self, message: Message) -> None:
        try:
            self._link.sendall(protocol.encode(message))
        except OSError as error:
            raise _lost(error.strerror) from None

    def _receive(self) -> bytes:
        try:
            data = self._link.recv(protocol.MAX_LINE)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise _lost(error.strerror) from None
        if not data:
            raise _lost("the controller closed it")
        return data


def _lost(cause: str | None) -> DeviceError:
    return DeviceError(f"The link to the arm was lost ({cause}). Check its cable and power.")
