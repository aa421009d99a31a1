"""What a field mission knows beyond the grid."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.fence import Fence
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.rows import Rows

FAR_M = 1e5
LOOK_BACK_M = 5.5
GAP_STEP_M = 0.05
LEAST_GAP_M = 0.2


@dataclass
class FieldView:
    """`covered` is the ground that the job's log has as done. `doubt` says why the robot waits for a position."""

    crops: Grid | None = None
    rows: Rows | None = None
    covered: Grid | None = None
    fence: Fence | None = None
    doubt: str = ""

    def boundary(self) -> shapely.Geometry | None:
        """Return it in the odometry frame, once that can be done."""
        fence = self.fence
        return shapely.transform(fence.shape, fence.earth.to_odom) if fence and fence.earth.ready else None

    def is_covered(self, points_m: Floats) -> NDArray[np.bool_]:
        return self.covered.at(points_m) > 0 if self.covered else np.zeros(len(points_m), bool)

    def gap_behind(self, pose: Pose2) -> Pose2 | None:
        """Return the near end of the last stretch that was passed with the tool off, between two that are done."""
        back_m = -np.arange(0, LOOK_BACK_M, GAP_STEP_M)
        done_m = back_m[self.is_covered(pose.apply(np.outer(back_m, [1, 0])))]
        gaps = np.flatnonzero(-np.diff(done_m) > LEAST_GAP_M)
        return pose @ Pose2(done_m[gaps[0]]) if len(gaps) else None


def room_ahead_m(boundary: shapely.Geometry, pose: Pose2) -> float:
    ray = shapely.LineString(pose.apply([[0.0, 0.0], [FAR_M, 0.0]]))
    return float(shapely.Point(pose.xy).distance(ray.difference(boundary)))
