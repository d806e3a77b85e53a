"""Chooses the proxy for a request."""

from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies

from wheelmend.sources.settings.model import NetworkSettings


def proxy_for(url: str, network: NetworkSettings) -> str | None:
    """Return the URL of the proxy to use, or None for a direct connection."""
    parts = urlsplit(url)
    if _is_listed(parts, network.no_proxy):
        return None
    proxy = (
        network.https_proxy if parts.scheme == "https" else network.http_proxy
    ) or network.proxy
    if not proxy and not network.ignore_proxy_variables:
        variables = getproxies()
        if not _is_listed(parts, variables.get("no", "").split(",")):
            proxy = variables.get(parts.scheme) or variables.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy


def _is_listed(url: SplitResult, entries: Iterable[str]) -> bool:
    """Return whether a no-proxy list has the host, a domain above it, or its network."""
    host = url.hostname or ""
    names = (f".{host}", f".{url.netloc.rpartition('@')[2].lower()}")  # without and with the port
    for entry in map(str.strip, entries):
        name = entry.lower().rpartition("://")[2].lstrip("*.")
        if entry == "*" or (name and any(each.endswith(f".{name}") for each in names)):
            return True
        if _is_in_network(host, name.strip("[]")):
            return True
    return False


def _is_in_network(host: str, network: str) -> bool:
    try:
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False
