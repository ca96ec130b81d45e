"""TCP ports on this machine's loopback address."""

import os
import socket

from hearthline.errors import Refusal

HOST = "127.0.0.1"


def first_free(ports: range, option: str) -> int:
    """The first port that we can listen on. `option` is how the user chooses another."""
    for port in ports:
        try:
            socket.create_server((HOST, port)).close()
            return port
        except OSError as error:
            cause = os.strerror(error.errno or 0)
    raise Refusal(f"Cannot listen on port {ports[0]}: {cause}. Choose another with {option}.")
