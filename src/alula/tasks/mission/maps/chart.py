"""Where a vehicle may fly over a site at one height, and the shortest way between two points."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import label
from scipy.spatial import KDTree
from shapely import Geometry

from alula.core.errors import InputError
from alula.tasks.mission.maps.grid import Cell, Grid
from alula.tasks.mission.maps.site import Site

CELLS = 300  # along the longer side
THICKNESS = 0.5  # m, round a point or a line that stands in the way
HEADROOM = 3.0  # m, under a ceiling and over what stands below


def barriers(site: Site, height: float) -> dict[str, Geometry]:
    """What to keep out of at this height, each by what a message calls it."""
    found = {}
    for place in site.places:
        if place.no_fly:
            found[f"the no-fly area '{place.name}'"] = site.shape(place.shape)
        elif place.height and place.height + HEADROOM > height:
            found[f"'{place.name}', which is {place.height:g} m tall"] = site.shape(place.shape)
    return {name: _solid(shape) for name, shape in found.items()}


def _solid(shape: Geometry) -> Geometry:
    if shape.geom_type == "GeometryCollection":
        return shapely.union_all([_solid(part) for part in shapely.get_parts(shape)])
    return shape if shape.area else shape.buffer(THICKNESS)


class Chart:
    def __init__(self, fence: Geometry, barriers: Mapping[str, Geometry], clearance: float, cells: int = CELLS) -> None:
        self.fence, self.barriers, self.clearance = fence, barriers, clearance
        self.legal = fence.difference(shapely.union_all(list(barriers.values())))
        self.safe = self._within(clearance)
        self._sight = self._within(0.99 * clearance)  # so that rounding does not hide the edge of `safe`
        self._corner, far = np.reshape(fence.bounds, (2, 2))
        self.cell = (far - self._corner).max() / cells
        self._shape = np.ceil((far - self._corner) / self.cell).astype(int)

    def _within(self, margin: float) -> Geometry:
        area = self.legal.buffer(-margin, join_style="mitre", mitre_limit=1.5)
        shapely.prepare(area)
        return area

    def holds(self, shape: Geometry) -> bool:
        return self._sight.covers(shape)

    def sees(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each straight line keeps its clearance."""
        return shapely.covers(self._sight, shapely.linestrings(np.stack(np.broadcast_arrays(starts, ends), -2)))

    def station(self, shape: Geometry) -> np.ndarray | None:
        """The safe point over a place, or beside it if it stands in the way."""
        if self.safe.is_empty:
            return None
        line = shapely.shortest_line(self.safe, shape.representative_point())
        return np.array(line.coords[0]) if self.safe.distance(shape) <= 2 * self.clearance else None

    def hindrance(self, shape: Geometry) -> str:
        """Why a shape is not safe to fly."""
        near = min(self.barriers, key=lambda name: self.barriers[name].distance(shape), default=None)
        if not self.fence.covers(shape):
            return "reaches outside the fence" if self.fence.intersects(shape) else "lies outside the fence"
        if near and self.barriers[near].distance(shape) < self.fence.boundary.distance(shape):
            return f"{'meets' if self.barriers[near].intersects(shape) else 'is too near'} {near}"
        return "is too near the fence"

    def path(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
        """The corners of A*'s path, pulled taut, with both ends; or `None` if there is no way."""
        if self.sees(start, goal):
            return np.array([start, goal])
        first, last = self.entry(start), self.entry(goal)
        if first is None or last is None or (cells := self.grid.path(first, last)) is None:
            return None
        points, kept = np.vstack([start, self._centres(cells), goal]), [0]
        while kept[-1] < len(points) - 1:
            kept.append(kept[-1] + 1 + np.flatnonzero(self.sees(points[kept[-1]], points[kept[-1] + 1 :]))[-1])
        return points[kept]

    def entry(self, point: np.ndarray) -> Cell | None:
        """The nearest open cell in sight."""
        if not len(self.open_points):
            return None
        nearest = self._tree.query(point, range(1, min(len(self.open_points), 32) + 1))[1]
        seen = nearest[self.sees(point, self.open_points[nearest])]
        return tuple(self._open_cells[seen[0]]) if len(seen) else None

    @cached_property
    def grid(self) -> Grid:
        return Grid(self._passable)

    @cached_property
    def open_points(self) -> np.ndarray:
        return self._centres(self._open_cells)

    @property
    def mainland(self) -> np.ndarray:
        """The open points of the largest region that paths join."""
        regions = label(self._passable)[0][self._passable]
        return self.open_points[regions == np.bincount(regions, minlength=1).argmax()]

    @cached_property
    def _passable(self) -> np.ndarray:
        """No move strays further than half a diagonal from the centre of an open cell."""
        centres = self._centres(np.moveaxis(np.indices(self._shape), 0, -1))
        return shapely.contains_xy(self._within(self.clearance + 0.71 * self.cell), *np.moveaxis(centres, -1, 0))

    @cached_property
    def _open_cells(self) -> np.ndarray:
        return np.argwhere(self._passable)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.open_points)

    def _centres(self, cells: np.ndarray) -> np.ndarray:
        return self._corner + (cells + 0.5) * self.cell


def home_of(site: Site, chart: Chart) -> np.ndarray:
    if site.home is None:
        raise InputError("the site has no home to take off from")
    point = shapely.Point(site.metres(site.home))
    # The climb and the landing pass what the cruise clears.
    near = [name for name, shape in barriers(site, 0.0).items() if shape.distance(point) < chart.clearance]
    if near or not chart.holds(point):
        why = f"is too near {near[0]}" if near else chart.hindrance(point)
        raise InputError(f"home {why}, for a clearance of {chart.clearance:g} m; move it, or set less")
    return site.metres(site.home)
