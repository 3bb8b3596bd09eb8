import json
import sys
from pathlib import Path

import pytest

from alula.cli.main import main
from alula.tasks.mission.maps.files import read_site
from alula.tasks.mission.maps.site import Site

FARM = Path(__file__).parents[4] / "examples" / "sites" / "farm.geojson"


@pytest.fixture(scope="session")
def farm_file():
    return FARM


@pytest.fixture(scope="session")
def farm():
    return Site.parse(read_site(FARM), "")


@pytest.fixture
def edited(tmp_path):
    """The farm's file, after a function has changed its features."""

    def write(change):
        collection, path = json.loads(FARM.read_text()), tmp_path / "site.geojson"
        change(collection["features"])
        path.write_text(json.dumps(collection))
        return path

    return write


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """The exit status, output and errors of one."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["alula", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
