"""The sites that a survey flies over: generated ones, or the user's, with their roadmaps."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from shapely import affinity

from alula.core.errors import InputError
from alula.tasks.mission.maps.chart import CELLS, Chart, barriers, home_of
from alula.tasks.mission.maps.site import Place, Site, as_text, polygons
from alula.tasks.mission.routes.route import cruise_height
from alula.tasks.mission.survey.roadmap import Roadmap, atlas
from alula.tasks.mission.survey.settings import MOST_SITES, SurveySettings

ACROSS = 2000.0  # m, of a generated map
BLOCKS, BLOCK_SIZES = 9, ((60, 200), (200, 650))  # how many no-fly blocks, and their widths and lengths in m
GENERATED_CELLS = 64


class Terrain(NamedTuple):
    sites: tuple[Site, ...]  # each with its home and the places to visit
    roadmaps: Roadmap
    hops: int


def visited(site: Site) -> list[Place]:
    return [place for place in site.places if place.value and not place.no_fly]


def terrain_of(settings: SurveySettings, practice: bool = False) -> Terrain:
    """Generated maps for `practice` are never those for scoring."""
    if site := settings.scenario:
        return _given(site, settings.sites, cruise_height(site.ceiling, settings), settings.clearance)
    return _generated(range(practice, 2 * settings.maps, 2), settings.sites, settings.clearance)


@lru_cache(8)
def _generated(seeds: range, count: int, clearance: float) -> Terrain:
    sites, charts = [], []
    for rng in map(np.random.default_rng, seeds):
        blocks = [
            affinity.rotate(
                shapely.box(*corner, *corner + rng.uniform(*np.transpose(BLOCK_SIZES))), rng.uniform(0, 180)
            )
            for corner in rng.uniform(-0.1, 0.9, (BLOCKS, 2)) * ACROSS
        ]
        area = shapely.box(0, 0, ACROSS, ACROSS).difference(shapely.union_all(blocks))
        site = Site(fence=as_text(max(polygons(area), key=shapely.area)))
        charts.append(Chart(site.shape(site.fence), {}, clearance, GENERATED_CELLS))
        sites.append(_peopled(site, charts[-1], count, rng))
    return Terrain(tuple(sites), *atlas(charts, list(map(_stops, sites, charts))))


@lru_cache(8)
def _given(site: Site, count: int, height: float, clearance: float) -> Terrain:
    chart = Chart(site.shape(site.fence), barriers(site, height), clearance, CELLS)
    site = site if site.home else _peopled(site, chart, count, np.random.default_rng(0))
    if not 0 < len(visited(site)) <= MOST_SITES:
        raise InputError(f"the site has {len(visited(site))} places to visit, and a survey takes 1 to {MOST_SITES}")
    return Terrain((site,), *atlas([chart], [_stops(site, chart)]))


def _peopled(site: Site, chart: Chart, count: int, rng: np.random.Generator) -> Site:
    """With a home, and places if it has none, drawn from the largest region that the vehicle can get about in."""
    if len(spots := chart.mainland / site.scale) <= count:
        raise InputError(f"the map has no room to fly with {chart.clearance:g} m of clearance; set task.clearance")
    inner = spots[np.argsort(np.hypot(*(spots - spots.mean(0)).T))[: len(spots) // 3 + 1]]
    places = tuple(
        Place(name=f"site {number}", shape=as_text(shapely.Point(spot)))
        for number, spot in enumerate(rng.choice(spots, count, replace=False), 1)
    )
    home = tuple(rng.choice(inner).tolist())
    return site.model_copy(update={"home": home, "places": site.places or places})


def _stops(site: Site, chart: Chart) -> np.ndarray:
    """A place with no safe point near it keeps its own, which no line then joins."""
    shapes = [site.shape(place.shape) for place in visited(site)]
    stations = zip(shapes, map(chart.station, shapes), strict=True)
    points = (shape.representative_point().coords[0] if point is None else point for shape, point in stations)
    return np.array([home_of(site, chart), *points])
