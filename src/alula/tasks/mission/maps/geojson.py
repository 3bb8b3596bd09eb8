"""A site from GeoJSON (RFC 7946). Each feature's properties say what it is."""

import json
import re
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from alula.core.errors import InputError
from alula.core.settings import NonNegative, Positive, Settings
from alula.tasks.mission.maps.site import HOME, MOST_ACROSS, Hazard, Place, Point, Site, as_text, polygons, to_metres

KIND_KEYS = ("kind", "role", "type")
KINDS = {
    "fence": ("fence", "geofence", "boundary", "inclusion"),
    "no-fly": ("nofly", "nfz", "keepout", "exclusion", "restricted", "prohibited", "forbidden", "nogo", "avoid"),
    HOME: ("home", "launch", "takeoff", "base"),
    "hazard": ("hazard", "danger"),
    "obstacle": ("obstacle",),
}
SPELLINGS = {spelling: kind for kind, spellings in KINDS.items() for spelling in spellings}
SYNONYMS = {"title": "name", "alias": "aliases", "maxaltitude": "ceiling", "maxalt": "ceiling", "maxheight": "ceiling"}
LENGTHS = {"height": "height", "ceiling": "ceiling|maxalt|altmax|altitudemax|altitudelimit", "radius": "radius"}
NO_FLY = "nofly|noflight|nfz|keepout"  # wherever it is written


class Figures(Settings):
    height: NonNegative | None = None
    """In m above home."""
    value: NonNegative | None = None
    radius: Positive | None = None
    """In m."""
    spread: NonNegative | None = None
    """In m/s."""
    ceiling: Positive | None = None
    """In m above home."""


class Feature(NamedTuple):
    label: str  # for messages
    kind: str | None
    names: list[str]
    figures: Figures
    shape: Geometry


def read_geojson(content: bytes, source: str) -> dict[str, Any]:
    """A `Site`'s table, with home as its origin."""
    try:
        collection = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None
    if not isinstance(collection, dict) or not isinstance(collection.get("features"), list):
        raise InputError(f"{source}: not a GeoJSON FeatureCollection, as it has no list of features")
    found = [_feature(each, number, source) for number, each in enumerate(collection["features"], 1)]
    homes = [each for each in found if each.kind == HOME]
    if len(homes) != 1:
        raise InputError(f'{source}: needs one point with the property "kind": "home", and has {len(homes)}')
    origin = homes[0].shape.centroid.y, homes[0].shape.centroid.x
    features = [_flattened(each, origin) for each in found]
    fences = [each for each in features if each.kind == "fence"]
    if not fences or not all(polygons(each.shape) for each in fences):
        raise InputError(f'{source}: needs a polygon to stay within, with the property "kind": "fence"')
    if len(fences) > 1:
        raise InputError(f"{fences[1].label}: is a second fence; keep one, or give this another kind")
    fence = fences[0].shape
    if (across := np.ptp(shapely.get_coordinates(fence), axis=0).max()) > MOST_ACROSS:
        raise InputError(
            f"{source}: the fence is {across / 1000:.0f} km across, and {MOST_ACROSS / 1000:g} is the most"
        )
    if not fence.intersects(shapely.Point(0, 0)):
        raise InputError(f"{source}: home lies outside the fence")
    ceilings = [each.figures.ceiling for each in features] + [each.figures.height for each in fences]
    if isinstance(collection.get("properties"), dict):
        ceilings.append(_figures(_folded(collection["properties"]), source).ceiling)
    return {
        "fence": as_text(fence),
        "home": (0.0, 0.0),
        "origin": origin,
        "ceiling": min(filter(None, ceilings), default=Site.model_fields["ceiling"].default),
        "places": _places([each for each in features if each.kind in (None, "no-fly", "obstacle")]),
        "hazards": [_hazard(each) for each in features if each.kind == "hazard"],
    }


def _feature(feature: Any, number: int, source: str) -> Feature:
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise InputError(f"{source}: feature {number} is not a GeoJSON Feature")
    properties = _folded(feature.get("properties") or {})
    name, aliases = " ".join(str(properties.get("name", "")).split()), properties.get("aliases", [])
    aliases = map(str, aliases) if isinstance(aliases, list) else re.split("[,;]", str(aliases))
    label = f"{source}: feature {number}" + f" ({name})" * bool(name)
    shape = shapely.from_geojson(json.dumps(feature.get("geometry")), on_invalid="ignore")
    if shape is None or shape.is_empty:
        raise InputError(f"{label}: has no usable geometry: coordinates are numbers, and a polygon ends where it began")
    if not (np.abs(shapely.get_coordinates(shape)) <= (180, 85)).all():
        raise InputError(f"{label}: coordinates must be longitude, then latitude, in degrees of WGS 84")
    if not shape.is_valid:
        raise InputError(f"{label}: its outline is not sound: {shapely.is_valid_reason(shape).lower()}")
    kind = _kind(properties, name, label)
    names = [name or f"{kind or 'place'} {number}", *filter(None, map(str.strip, aliases))]
    return Feature(label, kind, names, _figures(properties, label), shapely.force_2d(shape))


def _letters(text: Any) -> str:
    return re.sub("[^a-z]", "", str(text).lower())


def _folded(properties: dict[str, Any]) -> dict[str, Any]:
    """Without blanks, and with keys such as `Height_m` as `height`."""
    keys = (_letters(re.sub(r"[ _(]+m\)?$", "", key)) for key in properties)
    pairs = zip(keys, properties.values(), strict=True)
    return {SYNONYMS.get(key, key): value for key, value in pairs if value not in (None, "")}


def _figures(properties: dict[str, Any], label: str) -> Figures:
    """A length under another key, such as `height_ft`, must not pass for none."""
    for name, pattern in LENGTHS.items():
        for key in () if name in properties else properties:
            if re.search(pattern, key) or sorted(key) == sorted(name):
                raise InputError(f"{label}: cannot tell what '{key}' measures; give '{name}', in metres")
    return Figures.parse({key: properties[key] for key in Figures.model_fields if key in properties}, label)


def _kind(properties: dict[str, Any], name: str, label: str) -> str | None:
    """Any other kind, such as "mast", is an ordinary place; but a no-fly area must not pass for one by a slip."""
    given = [str(properties[key]) for key in KIND_KEYS if key in properties]
    if _letters(properties.get("nofly")) in ("true", "yes") or properties.get("nofly") in (1, "1"):
        return "no-fly"
    if any(re.fullmatch(f"(?:{NO_FLY})(?:zone|area)?", _letters(value)) for value in properties.values()):
        return "no-fly"
    for text in given or [name]:
        if (word := re.sub("(zone|area|point|pad|site)$", "", _letters(text))) in SPELLINGS:
            return SPELLINGS[word]
    closed = any(re.match("|".join(KINDS["no-fly"]), _letters(text)) for text in given)
    if closed or any(re.search(NO_FLY, _letters(text)) for text in [*given, name]):
        return "no-fly"
    for text in given:
        if close := get_close_matches(_letters(text), [*KINDS["no-fly"], "hazard", "obstacle"], 1, 0.72):
            raise InputError(f"{label}: unknown kind '{text}'; did you mean '{SPELLINGS[close[0]]}'?")
    return None


def _flattened(feature: Feature, origin: Point) -> Feature:
    shape = shapely.transform(feature.shape, lambda points: to_metres(points[:, ::-1], origin))
    return feature._replace(shape=shape.buffer(feature.figures.radius) if feature.figures.radius else shape)


def _places(features: list[Feature]) -> list[Place]:
    places: dict[str, Place] = {}
    for label, kind, (name, *aliases), figures, shape in features:
        no_fly = kind == "no-fly" or (kind == "obstacle" and not figures.height)
        if kind == "no-fly" and not shape.area:
            raise InputError(f'{label}: a no-fly area must be a polygon, or have a "radius" in metres')
        if name.casefold() in places:
            raise InputError(f"{label}: an earlier feature has the same name; give each its own")
        value = float(kind is None) if figures.value is None else figures.value
        table = {"name": name, "aliases": aliases, "shape": as_text(shape), "height": figures.height or 0.0}
        places[name.casefold()] = Place.parse(table | {"value": value * (not no_fly), "no_fly": no_fly}, label)
    return list(places.values())


def _hazard(feature: Feature) -> Hazard:
    """The least circle that holds it."""
    if not (radius := shapely.minimum_bounding_radius(feature.shape)):
        raise InputError(f'{feature.label}: a hazard must be a polygon, or have a "radius" in metres')
    centre = shapely.minimum_bounding_circle(feature.shape).centroid
    return Hazard(centre=(centre.x, centre.y), radius=radius, spread=feature.figures.spread)
