"""Runs the command line in this process, which is much quicker than starting one."""

import sys
from subprocess import CompletedProcess

import pytest

from uncensorbench import cli


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["uncensorbench", *map(str, args)])
        monkeypatch.setenv("UNCENSORBENCH_DEBUG", "1")
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == code, err
        return CompletedProcess(args, code, out, err)

    return run
