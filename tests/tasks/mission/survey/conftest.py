import json
from pathlib import Path

import pytest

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
