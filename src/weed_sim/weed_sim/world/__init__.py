"""Worlds generated from a seed: what stands where, how it looks, and the files that Gazebo loads."""

import numpy as np

from weed_sim.scenario import Scenario
from weed_sim.world import barn, fields, halls
from weed_sim.world.layout import Layout

_MAKERS = {"rows": fields.rows, "field": fields.field, "turf": fields.turf, "barn": barn.barn}


def make_layout(scenario: Scenario) -> Layout:
    rng = np.random.default_rng([scenario.seed, sum(scenario.layout.encode())])
    return _MAKERS.get(scenario.layout, halls.hall)(scenario, rng)
