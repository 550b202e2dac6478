"""The switch that every proxy of a home reads at each search."""

from typing import Literal

from search_core.home import Home, write_atomically

Mode = Literal["on", "shadow", "off"]


def read_mode(home: Home) -> Mode:
    """A file that says anything else, or cannot be read, switches the proxy off."""
    try:
        word = (home.path / "proxy.mode").read_bytes().strip().lower()
    except FileNotFoundError:
        return "on"
    except OSError:
        return "off"
    return "on" if word == b"on" else "shadow" if word == b"shadow" else "off"


def write_mode(home: Home, mode: Mode) -> None:
    write_atomically(home.path / "proxy.mode", f"{mode}\n".encode())
