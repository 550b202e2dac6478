"""Tells senders apart, so that none can teach as if it were many. No address leaves this file."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from flask import Request

from feedback_loop.events.log import EventLog
from search_core.settings import Events

#: One subscriber may be given every IPv6 address of such a network.
_IPV6_PREFIX_BYTES = 7
#: What connects from here is a load balancer or a container's gateway. Further out, it may be a learner on a campus.
_PRIVATE = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")))
#: As some load balancers write an address.
_WITH_PORT = re.compile(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$")


class Senders:
    def __init__(self, log: EventLog, settings: Events) -> None:
        self._log = log
        self._trusted = [ip_network(network, strict=False) for network in settings.trusted]

    def of(self, request: Request) -> str | None:
        """The tag of the last address on the request's way that is not the site's own. None if they all are.

        X-Forwarded-For is believed only from the site's own machine, and only from its end, which no sender can write.
        """
        way = [*request.headers.get("X-Forwarded-For", "").split(","), request.remote_addr or ""]
        own = [*self._trusted, *_PRIVATE]
        for text in filter(None, map(str.strip, reversed(way))):
            if (address := _address(text)) is None:
                return self._log.tag(b"unknown")
            if not any(address in network for network in own):
                return self._log.tag(address.packed[:_IPV6_PREFIX_BYTES])
            own = self._trusted
        return None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(_WITH_PORT.sub(r"\1\2", text))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
