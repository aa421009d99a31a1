"""What the people round the robot might do while it cannot see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weed_core.geometry import Floats, Pose2, nearest_index
from weed_core.robot import Body, Person

WALKING_MPS = 0.6
BRISK_MPS = 1.4
LEAST_HURRY_MPS = 0.15
KERB_M = 1.8  # Someone whom the path passes closer than this is being steered round.
FLICKER_S = 0.25
OUT_OF_MIND_S = 1.0
SETTLED_AFTER_S = 1.5  # Someone who has walked this long, and then stands, means to stand.
TRUSTED_AFTER_S = 3.0  # Of waiting for someone who stands.

# The columns of the controller's table of people. The last two are the velocity that they might add unseen.
X, Y, VX, VY, RADIUS, UNSEEN_S, HURRY_X, HURRY_Y = COLUMNS = range(8)


def on_the_move(table: Floats) -> Floats:
    moving: Floats = table[np.hypot(table[:, VX], table[:, VY]) > WALKING_MPS / 2]
    return moving


def is_anyone_within(table: Floats, body: Body, pose: Pose2, gap_m: float) -> bool:
    return len(table) > 0 and bool((body.distance_to(pose, table[:, [X, Y]]) - table[:, RADIUS] < gap_m).any())


@dataclass
class _Acquaintance:
    walked_s: float = 0.0
    awaited_s: float = 0.0

    @property
    def wariness(self) -> float:
        """How likely they are to step out, from 0 to 1."""
        return 0.0 if self.walked_s > SETTLED_AFTER_S else max(0.0, 1 - self.awaited_s / TRUSTED_AFTER_S)


class Crowd:
    """One who walks may speed up, and one who stands may step out.

    That is less likely of someone who has walked there and stopped, and the longer they let the robot wait.
    """

    def __init__(self, body: Body) -> None:
        self._body = body
        self._known: dict[int, _Acquaintance] = {}

    def watch(self, people: Sequence[Person], pose: Pose2, is_giving_way: bool, step_s: float) -> None:
        self._known = {person.id: self._known.get(person.id, _Acquaintance()) for person in people}
        walking = [person for person in people if person.speed_mps > WALKING_MPS and person.unseen_s < OUT_OF_MIND_S]
        wary = [person for person in people if self._wariness(person) > 0]
        if is_giving_way and wary and not walking:
            awaited = min(wary, key=lambda person: math.dist(person.position_m, pose.xy) / self._wariness(person))
            self._known[awaited.id].awaited_s += step_s
        for person in walking:
            if not person.unseen_s:
                self._known[person.id].walked_s += step_s

    def table(self, people: Sequence[Person], local: Pose2, path: Floats) -> Floats:
        """Return a row of COLUMNS for each person. `local` takes them to the frame of `path`."""
        rows = []
        for person in people:
            at_m = local.apply(person.position_m + person.velocity_mps * self._body.command_delay_s)
            velocity_mps = Pose2(yaw=local.yaw).apply(person.velocity_mps)
            unseen_s = person.unseen_s if person.unseen_s > FLICKER_S else 0.0
            hurry_mps = self._hurry_mps(person, velocity_mps, path[nearest_index(path, at_m)] - at_m)
            rows.append((*at_m, *velocity_mps, person.radius_m, unseen_s, *hurry_mps))
        return np.reshape(rows, (-1, len(COLUMNS)))

    def _wariness(self, person: Person) -> float:
        return self._known.get(person.id, _Acquaintance()).wariness

    def _hurry_mps(self, person: Person, velocity_mps: Floats, to_path_m: Floats) -> Floats:
        if person.speed_mps > WALKING_MPS:
            return velocity_mps / person.speed_mps * max(BRISK_MPS - person.speed_mps, LEAST_HURRY_MPS)
        # A slow robot could never pass, and at a steady pace it has them in view for longest.
        apart_m = math.hypot(*to_path_m)
        if self._body.max_speed_mps <= BRISK_MPS or apart_m < KERB_M:
            return np.zeros(2)
        return (to_path_m / apart_m * BRISK_MPS - velocity_mps) * self._wariness(person)
