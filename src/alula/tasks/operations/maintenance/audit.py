"""A check of what was flown, from the log alone, that shares nothing with the code that enforces the limits."""

import numpy as np

from alula.tasks.operations.maintenance.fleet import Fleet
from alula.tasks.operations.maintenance.flying import Day


def breaches(fleet: Fleet, log: Day) -> int:
    """Flights past a limit or during a check, and days on which a hangar was overfilled or began a check while shut."""
    began, flown = np.asarray(log.began), np.asarray(log.flown, float)
    days, count = np.arange(len(flown))[:, None], 0
    ends = [np.where(began[:, kind], days + hangar.days, 0) for kind, hangar in enumerate(fleet.hangars)]
    releases = [np.maximum.accumulate(each) for each in (np.maximum(*ends), ends[1])]  # a C-check is an A-check too
    total = np.vstack([np.zeros(fleet.size), flown.cumsum(0)])
    for kind, (hangar, released) in enumerate(zip(fleet.hangars, releases, strict=True)):
        use = total[1:] - np.take_along_axis(total, np.minimum(released, days), 0)
        for clock, added in enumerate((use * fleet.rates[0], use * fleet.rates[1], days + 1 - released)):
            reading = added + (released == 0) * fleet.since[kind, clock].astype(float)
            count += ((reading > fleet.limits[kind, clock]) & (flown > 0)).sum()
        inside = np.maximum.accumulate(ends[kind]) > days
        count += (inside & (flown > 0)).sum() + (inside.sum(1) > len(hangar.slots)).sum()
        count += began[~hangar.opens[: len(flown)], kind].sum()
    return int(count)
