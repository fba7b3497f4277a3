"""A process's memory, from Linux's own account."""


def megabytes(status: str, key: str) -> float:
    """From the text of `/proc/PID/status`: `VmRSS` is resident memory, and `VmHWM` its peak."""
    return int(status.rpartition(f"{key}:")[2].split()[0]) * 1024 / 1e6
