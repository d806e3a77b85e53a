"""pip's index settings, read as pip reads them. pip itself need not be installed."""

import configparser
import os
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from wheelmend.errors import InputError
from wheelmend.sources.settings.model import (
    IndexLocation,
    IndexSettings,
    NetworkSettings,
    parse_number,
    parse_switch,
    unsupported_in,
)
from wheelmend.sources.urls import as_url, expand_home

_ETC = Path("/etc")
_SECTIONS = ("global", "download", "install")
_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}


class _Option(NamedTuple):
    """The text of one pip option, and the variable or file that set it."""

    text: str = ""
    where: str = ""

    def locations(self, *, flat: bool = False) -> tuple[IndexLocation, ...]:
        return tuple(
            IndexLocation(as_url(word, where=self.where), flat) for word in self.text.split()
        )

    def path(self) -> str | None:
        return str(expand_home(self.text)) if self.text else None


def read_pip_settings() -> IndexSettings:
    """Read pip's configuration files and PIP_* variables. The variables win."""
    from_environment = _environment_options()
    options = _file_options() | from_environment

    def option(name: str) -> _Option:
        return options.get(name, _Option())

    main, no_index = option("index-url"), option("no-index")
    timeout, retries = option("timeout"), option("retries")
    no_proxy_env = option("no-proxy-env")
    constraints = [*option("constraint").text.split(), *option("requirement").text.split()]
    return IndexSettings(
        main_index=IndexLocation(as_url(main.text, where=main.where)) if main.text else None,
        main_index_from_environment="index-url" in from_environment,
        extra_indexes=option("extra-index-url").locations(),
        find_links=option("find-links").locations(flat=True),
        no_index=parse_switch(no_index.text, where=no_index.where),
        unsupported=unsupported_in(constraints, base=Path.cwd()),
        network=NetworkSettings(
            proxy=option("proxy").text or None,
            ignore_proxy_variables=parse_switch(no_proxy_env.text, where=no_proxy_env.where),
            cert=option("cert").path(),
            client_cert=option("client-cert").path(),
            timeout=parse_number(timeout.text, float, where=timeout.where),
            retries=parse_number(retries.text, int, where=retries.where),
            trusted_hosts=tuple(option("trusted-host").text.split()),
        ),
    )


def _option_name(spelling: str) -> str:
    """Return an option's standard name, such as `index-url` for `INDEX_URL`."""
    name = spelling.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(name, name)


def _environment_options() -> dict[str, _Option]:
    """Return the options that PIP_* variables set, by name."""
    options = {}
    for variable, text in os.environ.items():
        if variable.startswith("PIP_") and text.strip():
            options[_option_name(variable.removeprefix("PIP_"))] = _Option(text.strip(), variable)
    return options


def _file_options() -> dict[str, _Option]:
    """Return the options that pip's configuration files set, by name.

    A later file overrides an earlier one, and a command's section overrides every [global].
    """
    files = [(path, _parse(path)) for path in _config_files()]
    options: dict[str, _Option] = {}
    for section in _SECTIONS:
        in_section = {}
        for path, config in files:
            if not config.has_section(section):
                continue
            for key, text in config.items(section):
                in_section[_option_name(key)] = _Option(text.strip(), f"{path}, {section}.{key}")
        options |= {name: option for name, option in in_section.items() if option.text}
    return options


def _config_files() -> list[Path]:
    """Return the paths of pip's configuration files, lowest priority first."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    shared = platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep)
    folders = [*map(Path, shared), _ETC]
    if not (named and os.access(named, os.F_OK)):
        folders.append(expand_home("~/.pip"))
        if sys.platform == "darwin":
            folders.append(expand_home("~/.config/pip"))
        folders.append(platformdirs.user_config_path("pip"))
    # Installed as a tool, wheelmend runs in one environment while the user works in another.
    folders += [Path(prefix) for prefix in (sys.prefix, os.environ.get("VIRTUAL_ENV")) if prefix]
    files = [folder / "pip.conf" for folder in folders]
    if named:
        files.append(Path(named))
    return files


def _parse(path: Path) -> configparser.RawConfigParser:
    config = configparser.RawConfigParser()
    try:
        config.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError):
        # The parser's own message quotes the line, which may hold a password.
        raise InputError(
            "this is not a valid pip configuration file",
            where=str(path),
            hint="Correct it; `pip config list` shows the line at fault.",
        ) from None
    return config
