"""Tells senders apart, so that none can teach as if it were many. No address leaves this file."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from flask import Request

from feedback_loop.events.log import EventLog
from search_core.settings import Events

#: One subscriber may be given every IPv6 address of such a network.
_IPV6_PREFIX_BYTES = 7


class Senders:
    def __init__(self, log: EventLog, settings: Events) -> None:
        self._log = log
        self._trusted = [ip_network(network, strict=False) for network in settings.trusted]

    def of(self, request: Request) -> str | None:
        """The tag of the last address on the request's way that is not trusted. None if they all are.

        Only a trusted machine's X-Forwarded-For is believed, and only from its end, which the sender cannot write.
        """
        way = [*request.headers.get("X-Forwarded-For", "").split(","), request.remote_addr or ""]
        for text in filter(None, map(str.strip, reversed(way))):
            if (address := _address(text)) is None:
                return self._log.tag(b"unknown")
            if not any(address in network for network in self._trusted):
                return self._log.tag(address.packed[:_IPV6_PREFIX_BYTES])
        return None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    """Some load balancers add the port."""
    host = (
        text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0] if text.count(":") == 1 else text
    )
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
