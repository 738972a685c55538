import re

import pytest
import typer
from typer.testing import CliRunner

from zsc.cli import app


def help_of(*command):
    result = CliRunner().invoke(app, [*command, "--help"], env={"COLUMNS": "200"})
    assert result.exit_code == 0
    return re.sub(r"\x1b\[[\d;]*m", "", result.output)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_python_types(command):
    assert re.findall(r"<[\w\[\] |]+>", help_of(*command.split())) == []


def test_help_names_a_value_only_where_one_is_taken():
    assert re.search(r"--clear +Delete", help_of("cache"))
    assert re.search(r"--seeds +N .*--out +PATH .*--set +KEY=VALUE ", help_of("sweep"), re.S)
