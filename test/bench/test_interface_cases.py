"""The benchmark's table keeps up with the interfaces."""

import shlex

import pytest
from typer.testing import CliRunner

from piphen_ros.bench.interfaces_cases import HALL, OFFLINE, ONE_ROBOT, Command
from piphen_ros.cli.main import app

CASES = [*ONE_ROBOT, *HALL, *OFFLINE]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_case_uses_only_what_its_interface_has(case):
    if isinstance(case, Command):
        result = CliRunner().invoke(app, [*shlex.split(case.line), "--help"])
        assert result.exit_code == 0, result.output
    else:
        message = getattr(case.kind, "Request", None) or case.kind.Goal
        assert case.fields.keys() <= message.get_fields_and_field_types().keys()
