"""Finds where upright things stand. A homography holds only on the ground, so each counts at its foot."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from weed_core.camera import Lens
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels
from weed_perception.mapping.raster import look_up, pixel_table
from weed_perception.mapping.roles import Role

MOST_RAY_GAP_RAD = 0.006
RAY_STEP_M = 0.02
RAY_STEP_SHARE = 0.008  # Far out, a step is this share of the range.
PEOPLE_RANGE_FACTOR = 1.6  # People are followed farther than the ground is mapped.
PERSON_SPAN_M = 0.45  # Half the width within which person pixels are taken as one person.
PERSON_DEPTH_M = 0.13  # From the nearest toe to the middle of the body.
PERSON_AREA_M2 = 0.08  # The least that anyone shows, even lying down, if ground is in view above them.
GLIMPSE_AREA_M2 = 0.001  # The least that counts where the rest may be hidden: the toe of a shoe.
LEAST_PERSON_RAYS = 2
SPECK_DEPTH_M = 0.15  # What hides less ground than this may be a flaw in the mask.
VOTING_SAMPLES = 60  # From afar, these span an upright thing up to about a third of the camera's height.
SOLID_SAMPLES = 25
SOLID_SHARE = 0.8
# A ray that grazes an upright edge first meets it high up, far behind the foot that a neighbour found.
NEIGHBOURS = np.ones((1, 5), np.uint8)
GRAZING_FACTOR = 1.08
GRAZING_M = 0.05

type Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class Uprights:
    """In the robot's frame. Of each of an obstacle's feet: whether it hides next to nothing, and its most height.

    Of each person: whether the picture's edge cuts them off just above the ground.
    """

    feet_m: Floats
    are_specks: Marks
    heights_m: Floats
    people_m: Floats
    are_cut_off: Marks

    def only(self, kept: Marks) -> "Uprights":
        return replace(self, feet_m=self.feet_m[kept], are_specks=self.are_specks[kept], heights_m=self.heights_m[kept])


def _sample_ranges_m(farthest_m: float) -> Floats:
    ranges_m = [RAY_STEP_M]
    while ranges_m[-1] < farthest_m:
        ranges_m.append(ranges_m[-1] + max(RAY_STEP_M, RAY_STEP_SHARE * ranges_m[-1]))
    return np.array(ranges_m)


def _samples_from(rays: Pixels, first: NDArray[np.intp]) -> Pixels:
    """A ray's last sample stands for all beyond it."""
    padded = cv2.copyMakeBorder(rays, 0, 0, 0, VOTING_SAMPLES, cv2.BORDER_REPLICATE)
    samples: Pixels = sliding_window_view(padded, VOTING_SAMPLES, axis=1)[np.arange(len(rays)), first]
    return samples


def _votes_for_person(samples: Pixels) -> Marks:
    """All that is above a foot votes on what it belongs to: a shoe and the foot of a post look alike."""
    votes: Marks = (samples == Role.PERSON.value).sum(axis=1) >= (samples == Role.OBSTACLE.value).sum(axis=1)
    return votes


class RayFan:
    """Rays along the ground, out from below the camera. An image of them has a row for each ray."""

    def __init__(
        self, lens: Lens, ground_from_camera: Floats, resolution_m: float, range_m: float, min_height_m: float
    ) -> None:
        self._range_m = range_m
        self._camera_m = ground_from_camera[:2, 3]
        self._camera_height_m = ground_from_camera[2, 3]
        self._gap_rad = min(MOST_RAY_GAP_RAD, resolution_m / range_m)
        self._ranges_m = _sample_ranges_m(PEOPLE_RANGE_FACTOR * range_m)
        self.reach_m = float(self._ranges_m[-1])

        facing_rad = math.atan2(ground_from_camera[1, 2], ground_from_camera[0, 2])
        bearings = facing_rad + np.arange(-math.pi, math.pi, self._gap_rad)
        directions = np.column_stack([np.cos(bearings), np.sin(bearings)])
        table = pixel_table(lens, ground_from_camera, directions[:, None] * self._ranges_m[:, None])
        in_view = (table[..., 0] >= 0).any(axis=1)
        self._table = table[in_view]
        self._bearings = bearings[in_view]
        self._directions = directions[in_view]

        # For a foot at each sample, the sample up to which a thing of the least height hides the ground.
        stretch = self._camera_height_m / max(self._camera_height_m - min_height_m, 1e-3)
        self._hidden_until = self._sample_at(self._ranges_m * stretch)
        self._speck_until = self._sample_at(self._ranges_m + SPECK_DEPTH_M)

    def find(self, roles: Pixels) -> Uprights:
        rays = look_up(roles, self._table)
        each = np.arange(len(rays))
        # Marks on the ground hide nothing, so open ground shows right behind them.
        hides = rays.take(self._hidden_until, axis=1) != Role.GROUND.value
        is_upright = (rays >= Role.OBSTACLE.value) & hides
        first = is_upright.argmax(axis=1)
        hits = is_upright[each, first]
        feet_m = np.where(hits, self._ranges_m[first], np.inf)

        above = _samples_from(rays, first)
        is_person = hits & _votes_for_person(above)
        behind_m = self._people_behind_m(rays) if rays.max() == Role.PERSON else np.inf
        people_m, rays_of_people = self._people(np.where(is_person, feet_m, behind_m), rays)
        on_person = rays_of_people.any(axis=0)
        leaves_picture = above[:, -1] == Role.UNSEEN.value
        are_cut_off = (rays_of_people & leaves_picture).any(axis=1)

        nearest_m = cv2.erode(feet_m[None], NEIGHBOURS)[0].clip(max=self._range_m)
        is_foot = feet_m <= np.minimum(nearest_m * GRAZING_FACTOR + GRAZING_M, self._range_m)
        is_foot &= ~(is_person & on_person)
        are_specks = rays[each, self._speck_until[first]] == Role.GROUND.value
        places_m = self._camera_m + self._directions[is_foot] * feet_m[is_foot, None]
        heights_m = self._heights_m(rays[is_foot], feet_m[is_foot])
        return Uprights(places_m, are_specks[is_foot], heights_m, people_m, are_cut_off)

    def _heights_m(self, rays: Pixels, feet_m: Floats) -> Floats:
        """All that is upright on a ray may be one thing, with leaves before parts of it."""
        from_end = (rays[:, ::-1] >= Role.OBSTACLE.value).argmax(axis=1)
        heights_m: Floats = self._camera_height_m * (1 - feet_m / self._ranges_m[-1 - from_end])
        return np.where(rays[:, -1] >= Role.OBSTACLE.value, np.inf, heights_m)

    def _sample_at(self, ranges_m: Floats) -> NDArray[np.intp]:
        return np.searchsorted(self._ranges_m, ranges_m - 1e-9).clip(max=len(self._ranges_m) - 1)

    def _people_behind_m(self, rays: Pixels) -> Floats:
        """Someone behind a low obstacle stands where they show above it, or nearer."""
        shows_from = (rays == Role.PERSON.value).argmax(axis=1)
        above = _samples_from(rays, shows_from)
        is_solid = (above[:, :SOLID_SAMPLES] == Role.PERSON.value).mean(axis=1) >= SOLID_SHARE
        return np.where(is_solid & _votes_for_person(above), self._ranges_m[shows_from], np.inf)

    def _people(self, ranges_m: Floats, rays: Pixels) -> tuple[Floats, Marks]:
        """Return where people stand, and the rays that end on each. A patch too small to be one is an obstacle."""
        people_m = []
        rays_of_people = []
        while np.isfinite(nearest_m := ranges_m.min()):
            apart_rad = np.abs(self._bearings - self._bearings[ranges_m.argmin()])
            theirs = np.isfinite(ranges_m) & (apart_rad <= math.atan2(PERSON_SPAN_M, nearest_m))
            legs = theirs & (ranges_m < 2 * nearest_m + PERSON_SPAN_M)  # The rest may be someone behind a speck.
            if not self._is_large_enough(rays[legs], ranges_m[legs]):
                ranges_m[legs] = np.inf
                continue
            ranges_m[theirs] = np.inf
            if theirs.sum() >= LEAST_PERSON_RAYS:
                bearing = (self._bearings[theirs].min() + self._bearings[theirs].max()) / 2
                people_m.append(Pose2.at(self._camera_m, bearing).apply([nearest_m + PERSON_DEPTH_M, 0]))
                rays_of_people.append(theirs)
        return np.reshape(people_m, (-1, 2)), np.array(rays_of_people, bool).reshape(-1, len(rays))

    def _is_large_enough(self, rays: Pixels, feet_m: Floats) -> bool:
        """With ground in view above it, a patch is all that there is. Otherwise it may be part of someone."""
        ground_behind = (rays == Role.GROUND.value) & (self._ranges_m > feet_m[:, None])
        if ground_behind.any(axis=1).all():
            return self._area_m2(feet_m, ground_behind.argmax(axis=1)) >= PERSON_AREA_M2
        from_end = (rays[:, ::-1] == Role.PERSON.value).argmax(axis=1)
        return self._area_m2(feet_m, -1 - from_end) >= GLIMPSE_AREA_M2

    def _area_m2(self, feet_m: Floats, last_samples: NDArray[np.intp]) -> float:
        """Return the size of an upright thing from the ground that it hides on each of its rays."""
        heights_m = self._camera_height_m * (1 - feet_m / self._ranges_m[last_samples])
        return float(heights_m @ feet_m * self._gap_rad)
