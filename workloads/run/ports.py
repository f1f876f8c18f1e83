"""TCP ports on loopback."""

import socket
import threading
from collections import deque
from contextlib import ExitStack, suppress

# A service takes a while to claim its port, and meanwhile the kernel may offer it to another run.
_handed_out: deque[int] = deque(maxlen=256)
_lock = threading.Lock()


def free_ports(count: int) -> list[int]:
    ports: list[int] = []
    with _lock, ExitStack() as holders:
        while len(ports) < count:
            port = holders.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            if port not in _handed_out:
                ports.append(port)
        _handed_out.extend(ports)
    return ports


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1) as link:
        # TCP can connect a socket to itself, when it is handed the very port that it calls.
        return bool(link.getsockname() != link.getpeername())
    return False
