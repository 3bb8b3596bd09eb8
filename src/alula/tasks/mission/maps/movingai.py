"""The grid maps of the MovingAI benchmarks (Sturtevant, 2012)."""

import re
from typing import Any

import numpy as np
import shapely

from alula.core.errors import InputError
from alula.tasks.mission.maps.site import as_text, polygons

OPEN, BLOCKED = b".GS", b"@OTW"
MOST_CELLS = 1024  # along a side
MOST_RUNS = 50_000  # of open cells, in all rows
ACROSS = 2000.0  # m: the format has no scale


def read_grid(content: bytes, source: str) -> np.ndarray:
    """Whether each cell is open, with the file's first row first."""
    header, *body = re.split(rb"(?im)^\s*map\s*$", content, maxsplit=1)
    sizes = [re.search(rb"(?i)\b%b\s+(\d{1,9})" % key, header) for key in (b"height", b"width")]
    if not body or not all(sizes):
        raise InputError(f"{source}: not a MovingAI map, which begins with the lines type, height, width and map")
    (height, width), rows = (int(size[1]) for size in sizes if size), body[0].split()
    if not 0 < min(height, width) <= max(height, width) <= MOST_CELLS:
        raise InputError(f"{source}: {width} × {height} cells, and a side may have from 1 to {MOST_CELLS}")
    if len(rows) != height:
        raise InputError(f"{source}: has {len(rows)} rows, and its header says {height}")
    for number, row in enumerate(rows, 1):
        if len(row) != width or row.upper().translate(None, OPEN + BLOCKED):
            raise InputError(f"{source}: row {number} should have {width} of the marks {(OPEN + BLOCKED).decode()}")
    return np.isin(np.frombuffer(b"".join(rows).upper(), np.uint8), list(OPEN)).reshape(height, width)


def read_movingai(content: bytes, source: str) -> dict[str, Any]:
    """A `Site`'s table. Its fence is the largest open region, and its origin the south-west corner."""
    grid = read_grid(content, source)
    rows, edges = np.nonzero(np.diff(np.pad(grid[::-1], ((0, 0), (1, 1))), axis=1))
    if not 0 < len(rows) <= 2 * MOST_RUNS:
        raise InputError(f"{source}: has {len(rows) // 2:,} runs of open cells, and may have from 1 to {MOST_RUNS:,}")
    regions = polygons(shapely.union_all(shapely.box(edges[::2], rows[::2], edges[1::2], rows[::2] + 1)))
    return {"fence": as_text(max(regions, key=shapely.area).simplify(0)), "scale": ACROSS / max(grid.shape)}
