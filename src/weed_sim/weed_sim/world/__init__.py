"""Worlds generated from a seed: what stands where, how it looks, and the files that Gazebo loads."""

import numpy as np

from weed_sim.scenario import Scenario
from weed_sim.world import barn, fields, halls
from weed_sim.world.layout import Layout

_MAKERS = {"rows": fields.rows, "turf": fields.turf, "barn": barn.barn}


def make_layout(scenario: Scenario, track_m: float = 0.0) -> Layout:
    """A field is laid out for a robot with that track, or else for one that straddles two rows."""
    rng = np.random.default_rng([scenario.seed, sum(scenario.layout.encode())])
    if scenario.layout == "field":
        return fields.field(scenario, rng, track_m)
    return _MAKERS.get(scenario.layout, halls.hall)(scenario, rng)
