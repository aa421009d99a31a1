import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import lil_array
from scipy.sparse.csgraph import dijkstra

from weed_core.errors import InputError
from weed_nav import GridPlanner, NoPathError


def test_diagonal_steps_cost_root_two():
    path = GridPlanner(np.zeros((5, 9), np.uint8)).plan((0, 0), (7, 3))
    assert path.length == pytest.approx(4 + 3 * math.sqrt(2))
    assert path.points[[0, -1]].tolist() == [[0, 0], [7, 3]]


def test_corners_are_never_cut():
    assert GridPlanner(np.uint8([[0, 100], [0, 0]])).plan((0, 0), (1, 1)).length == 2
    with pytest.raises(NoPathError):
        GridPlanner(np.uint8([[0, 100], [100, 0]])).plan((0, 0), (1, 1))


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"goal \(3, 0\) is outside"):
        GridPlanner(np.zeros((2, 3), np.uint8)).plan((0, 0), (3, 0))
    with pytest.raises(InputError, match="uint8"):
        GridPlanner(np.zeros((2, 3)))


@given(st.integers(0, 10**6))
def test_cost_equals_dijkstra_on_random_grids(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(2, 14, 2)
    costs = np.where(rng.random((height, width)) < 0.2, 100, rng.integers(0, 100, (height, width))).astype(np.uint8)
    costs[0, 0] = costs[-1, -1] = 0
    graph = lil_array((costs.size, costs.size))
    for y, x, dy, dx in np.ndindex(height, width, 3, 3):
        v, u = y + dy - 1, x + dx - 1
        if 0 <= v < height and 0 <= u < width and max(costs[y, x], costs[v, u], costs[y, u], costs[v, x]) < 100:
            graph[y * width + x, v * width + u] = math.hypot(v - y, u - x) * (1 + costs[v, u] / 25)
    best = dijkstra(graph.tocsr(), indices=0)[-1]
    if math.isinf(best):
        with pytest.raises(NoPathError):
            GridPlanner(costs).plan((0, 0), (width - 1, height - 1))
    else:
        cells = GridPlanner(costs).plan((0, 0), (width - 1, height - 1)).points @ [1, width]
        assert graph.toarray()[cells[:-1], cells[1:]].sum() == pytest.approx(best)
