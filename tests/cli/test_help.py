"""`--help` lists the commands by step, explains VENDOR, and gives examples that parse."""

import shlex

import click
import pytest
from click.testing import CliRunner

from wheelmend.cli.main import COMMANDS, cli
from wheelmend.cli.subcommand import HelpSection


def help_of(*command):
    result = CliRunner().invoke(cli, [*command, "--help"], prog_name="wheelmend", terminal_width=78)
    assert result.exit_code == 0
    return result.stdout


def command_named(name):
    return cli.get_command(click.Context(cli), name)


def test_commands_stand_under_their_steps():
    sections = help_of().split("\n\n")
    for name in COMMANDS:
        [section] = [text for text in sections if f"\n  {name} " in text]
        assert section.startswith(command_named(name).step.value)


def test_only_housekeeping_has_no_step():
    others = {name for name in COMMANDS if command_named(name).step is HelpSection.OTHER}
    assert others == {"cache", "list", "schema"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_examples_that_it_accepts(name):
    command = command_named(name)
    assert command.examples
    for example in command.examples:
        assert f"\n  {example}\n" in help_of(name)
        program, command_name, *arguments = shlex.split(example.partition(" > ")[0])
        assert (program, command_name) == ("wheelmend", name)
        command.make_context(name, arguments)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_fits_80_columns_and_explains_vendor(command):
    text = help_of(*command)
    assert max(map(len, text.splitlines())) <= 80
    if not command or "VENDOR" in text.splitlines()[0]:
        assert "VENDOR names a vendor folder" in text
