"""The `twin` executable: a simulated rig's devices, as one process without ROS."""

import argparse
import json
import signal
import sys
from pathlib import Path

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rig", type=Path, help="a simulated rig; by default, the shipped one")
    parser.add_argument("--seed", type=int, help="seeds the noise and the arm's scatter")
    parser.add_argument("--faults", type=json.loads, default={}, help="faults, as a JSON object")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, help="ignored; launch adds them")
    arguments = parser.parse_args()
    # Blocked before the imports start any thread, so that every signal waits for `sigwait`.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    import numpy as np
    from threadpoolctl import threadpool_limits

    from magservo_core.errors import MagServoError
    from magservo_core.rig import TWIN_RIG, load_rig
    from magservo_sim.devices import TwinDevices
    from magservo_sim.faults import Faults

    threadpool_limits(1)
    try:
        rig, faults = (
            load_rig(arguments.rig or TWIN_RIG),
            Faults.parse(arguments.faults, "--faults"),
        )
        with TwinDevices(rig, np.random.default_rng(arguments.seed), faults) as twin:
            port, _ = twin.link.arm_endpoint()
            print(f"Twin: board on {twin.board_port}, arm on 127.0.0.1:{port}.", flush=True)
            signal.sigwait(STOP_SIGNALS)
    except MagServoError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
