"""The twin as devices, in real time: a serial board, a RealMan controller and a control socket."""

import asyncio
import fcntl
import math
import secrets
import shutil
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any, cast

import numpy as np

from magservo_arm.realman import protocol
from magservo_arm.realman.protocol import Message
from magservo_core import twin_link
from magservo_core.arrays import Array
from magservo_core.errors import DeviceError, MagServoError
from magservo_core.rig import Rig
from magservo_sensor import wire
from magservo_sim.controller import Controller
from magservo_sim.faults import Faults, FaultyBoard
from magservo_sim.terminal import Terminal
from magservo_sim.world import World

_LOG_LENGTH = 20_000
_RINGING_RATE, _RINGING_DECAY = 6.0, 0.15  # hertz, seconds


class TwinDevices:
    """A context manager that serves the devices from a thread. `link` reaches it, as from afar."""

    def __init__(self, rig: Rig, rng: np.random.Generator, faults: Faults | None = None) -> None:
        self.link = twin_link.TwinLink(rig)
        self.board_port = twin_link.board_port(rig)
        self._rig = rig
        self._rng = rng
        self._world = World(rig, rng)
        self._board = FaultyBoard(self._world, rng)
        self._terminal = Terminal(self.board_port)
        self._token = secrets.token_hex(8)
        self._controller = Controller(self._world, self._token)
        self._controller.faults = self._usual = faults or Faults()
        self._board.check(self._usual)
        self._clients: set[asyncio.Transport] = set()
        self._arm_clients: set[asyncio.Transport] = set()
        self._alarm: asyncio.TimerHandle | None = None
        self._requests: deque[tuple[float, str]] = deque(maxlen=_LOG_LENGTH)
        self._frame_times: deque[float] = deque(maxlen=_LOG_LENGTH)
        self._ready: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="twin", daemon=True)

    def __enter__(self) -> "TwinDevices":
        self._world.frames(1)  # the first one loads libraries, which takes longer than a timeout
        self._thread.start()
        self._ready.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except OSError as error:
            self._ready.set_exception(DeviceError(f"The twin cannot make its devices: {error}."))
        except Exception as error:  # `__enter__` raises it
            self._ready.set_exception(error)

    async def _serve(self) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        with ExitStack() as stack:
            self._take_folder(stack)
            stack.callback(self._terminal.unplug)
            self._set_faults(self._usual)
            arm = await self._loop.create_server(
                lambda: _Lines(self._on_request, self._arm_clients), "127.0.0.1", 0
            )
            stack.callback(arm.close)
            self._port = arm.sockets[0].getsockname()[1]
            control = await self._loop.create_unix_server(
                lambda: _Lines(self._on_question, self._clients),
                twin_link.control_socket(self._rig),
            )
            stack.callback(control.close)
            self._sample(self._loop.time())
            self._ready.set_result(None)
            await self._closing.wait()
            for client in self._clients | self._arm_clients:
                client.abort()

    def _take_folder(self, stack: ExitStack) -> None:
        folder = twin_link.twin_folder(self._rig)
        folder.mkdir(exist_ok=True)
        lock = stack.enter_context((folder / "lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DeviceError(
                f"A twin of the rig '{self._rig.name}' is running already. End it, or set another "
                "ROS_DOMAIN_ID."
            ) from None
        stack.callback(shutil.rmtree, folder, ignore_errors=True)

    def _sample(self, planned: float) -> None:
        """Take a frame, and send it once it is as old as the board's delay."""
        now, faults, board = self._loop.time(), self._controller.faults, self._rig.board
        following = max(planned + 1 / board.rate, now)
        self._loop.call_at(following, self._sample, following)
        self._broadcast(self._controller.advance(now))
        data = wire.encode(board, self._board.frame(faults, now, self._swing(now)))
        if faults.garbage:
            data = self._rng.bytes(len(data))
        delay = board.delay if faults.delay is None else faults.delay
        self._loop.call_at(now + delay, self._send_frame, data)

    def _send_frame(self, data: bytes) -> None:
        if not self._controller.faults.silent:
            self._frame_times.append(self._loop.time())
            self._terminal.write(data)

    def _swing(self, now: float) -> Array | None:
        """How far the fixture, ringing since the last move ended, is off its place."""
        age, amplitude = now - self._controller.drive.rests_at, self._controller.faults.ringing
        if not amplitude or not 0 < age < 12 * _RINGING_DECAY:
            return None
        swing = math.exp(-age / _RINGING_DECAY) * math.sin(math.tau * _RINGING_RATE * age)
        return np.array([amplitude * swing, 0.0, 0.0, 0.0, 0.0, 0.0])

    def _on_request(self, request: Message, client: asyncio.Transport) -> None:
        now, name = self._loop.time(), str(request.get("command"))
        if not name.startswith("get_"):
            self._requests.append((now, name))
        answers = self._controller.handle(request, now)
        if self._controller.faults.arm == "drop" and name.startswith("move"):
            client.abort()
        else:
            client.write(b"".join(map(protocol.encode, answers)))
        self._set_alarm()

    def _broadcast(self, events: list[Message]) -> None:
        for client in self._arm_clients:
            client.write(b"".join(map(protocol.encode, events)))
        self._set_alarm()

    def _set_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        if (due := self._controller.due) < math.inf:
            self._alarm = self._loop.call_at(
                due, lambda: self._broadcast(self._controller.advance(self._loop.time()))
            )

    def _on_question(self, request: Message, client: asyncio.Transport) -> None:
        try:
            reply = {"answer": self._answer(request["question"], request["arguments"])}
        except MagServoError as error:
            reply = {"error": str(error)}
        client.write(protocol.encode(reply))

    def _answer(self, question: str, arguments: dict[str, Any]) -> Any:
        """The far side of `TwinLink`."""
        match question:
            case "arm_endpoint":
                return self._port, self._token
            case "true_pose":
                self._controller.drive.advance(self._loop.time())
                return self._world.true_pose.tolist()
            case "requests":
                return list(self._requests)
            case "frame_times":
                return list(self._frame_times)
            case "inject":
                return self._set_faults(self._controller.faults.replace(**arguments))
            case "clear":
                return self._set_faults(self._usual)
        raise DeviceError(f"The twin does not know the question {question!r}.")

    def _set_faults(self, faults: Faults) -> None:
        self._board.check(faults)
        if any(faults.nudge):
            self._controller.nudge(np.array(faults.nudge), self._loop.time())
        self._controller.faults = faults.replace(nudge=(0.0,) * 6)
        if faults.unplugged:
            self._terminal.unplug()
        else:
            self._terminal.plug()


class _Lines(asyncio.Protocol):
    """One client, which sends a JSON object a line. It is cut off if it sends anything else."""

    def __init__(
        self,
        on_message: Callable[[Message, asyncio.Transport], None],
        clients: set[asyncio.Transport],
    ) -> None:
        self._on_message = on_message
        self._clients = clients
        self._decoder = protocol.Decoder()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._clients.add(self._transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._clients.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        try:
            for message in self._decoder.feed(data):
                self._on_message(message, self._transport)
        except (KeyError, TypeError, ValueError):
            self._transport.abort()
