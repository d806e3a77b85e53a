"""Chooses between the index settings of pip and uv, or combines them."""

import os

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import IndexSettings, NetworkSettings
from wheelmend.sources.settings.pip import read_pip_settings
from wheelmend.sources.settings.uv import read_uv_settings

_VARIABLE = "WHEELMEND_INDEX_SETTINGS"
_READERS = {"pip": read_pip_settings, "uv": read_uv_settings}


def read_settings() -> IndexSettings:
    """Return the settings of both tools as one."""
    return _combine(settings_of("pip"), settings_of("uv"))


def settings_of(tool: str) -> IndexSettings:
    """Return the settings of pip or uv. They are empty if the user chose the other tool."""
    chosen = os.environ.get(_VARIABLE) or tool
    if chosen not in _READERS:
        raise InputError(
            f"`{chosen}` is not a tool whose settings can be read",
            where=_VARIABLE,
            hint="Set it to pip or uv, or unset it to read both.",
        )
    return _READERS[tool]() if chosen == tool else IndexSettings()


def _combine(pip: IndexSettings, uv: IndexSettings) -> IndexSettings:
    """Merge the settings of pip and uv. Lists are joined; for a single value, uv's wins.

    The exception is the main index, where pip's environment variable wins over uv's files.
    """
    pip_leads = pip.main_index_from_environment and not uv.main_index_from_environment
    first, second = (pip, uv) if pip_leads else (uv, pip)
    return IndexSettings(
        main_index=first.main_index or second.main_index,
        no_default_index=uv.no_default_index,
        priority_indexes=uv.priority_indexes,
        first_index_only=uv.first_index_only,
        extra_indexes=pip.extra_indexes,
        package_sources=uv.package_sources,
        find_links=uv.find_links + pip.find_links,
        no_index=uv.no_index or pip.no_index,
        offline=uv.offline,
        unsupported=uv.unsupported + pip.unsupported,
        network=NetworkSettings(
            proxy=pip.network.proxy,
            http_proxy=uv.network.http_proxy,
            https_proxy=uv.network.https_proxy,
            no_proxy=uv.network.no_proxy,
            ignore_proxy_variables=pip.network.ignore_proxy_variables,
            cert=pip.network.cert,
            client_cert=uv.network.client_cert or pip.network.client_cert,
            timeout=uv.network.timeout or pip.network.timeout,
            retries=pip.network.retries if uv.network.retries is None else uv.network.retries,
            trusted_hosts=uv.network.trusted_hosts + pip.network.trusted_hosts,
        ),
    )
