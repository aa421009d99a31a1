import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import CLASSES, CROP, LENS, MOUNT, OBSTACLE, PERSON, WEED, scene
from weed_core.errors import InputError
from weed_core.geometry import Pose2, rigid
from weed_core.grid import BLOCKED, FREE, UNKNOWN
from weed_core.robot import Body
from weed_perception.mapping.mapper import Mapper, Mapping


class Drive:
    def __init__(self):
        self.mapper, self.stamp_s = Mapper(Mapping(), Body(), CLASSES), 0.0

    def look(self, things=(), pose=None, frames=5):
        pose = pose or Pose2()
        for _ in range(frames):
            self.stamp_s += 0.1
            seen = self.mapper.update(scene(pose, things), self.stamp_s, LENS, MOUNT, pose)
            self.grid, self.people = seen.grid, seen.people
        return self

    def at(self, x, y):
        return self.grid.at(np.array([[x, y]]))[0]

    @property
    def blocked(self):
        return self.grid.to_world(np.argwhere(self.grid.cells == BLOCKED)[:, ::-1])


def test_far_ground_has_no_holes():
    points = np.mgrid[0.5:5.5:0.02, -0.9:0.9:0.02].reshape(2, -1).T
    assert (Drive().look().grid.at(points) == FREE).all()


def test_ground_outside_the_view_is_unknown_except_round_the_robot():
    drive = Drive().look()
    assert [drive.at(-0.2, 0), drive.at(-1, 0), drive.at(0, 2), drive.at(7, 0)] == [FREE, UNKNOWN, UNKNOWN, UNKNOWN]


def test_post_two_metres_ahead_blocks_only_its_foot():
    drive = Drive().look([(OBSTACLE, 2, 0, 0.15, 1.5)])
    assert drive.at(1.87, 0) == BLOCKED
    assert np.linalg.norm(drive.blocked - [2, 0], axis=1).max() < 0.3
    assert [drive.at(x, 0) for x in (2.3, 3, 5)] == [UNKNOWN] * 3
    assert 99 > drive.at(1.7, 0) > drive.at(1.3, 0) > drive.at(0.8, 0) == FREE


@settings(max_examples=15)
@given(st.floats(-50, 50), st.floats(-50, 50), st.floats(-3, 3), st.floats(1, 3), st.floats(-0.7, 0.7))
def test_a_post_lands_in_the_same_place_from_any_pose(x, y, yaw, distance, bearing):
    pose = Pose2(x, y, yaw)
    post = pose.apply([distance * math.cos(bearing), distance * math.sin(bearing)])
    from_centre = np.linalg.norm(Drive().look([(OBSTACLE, *post, 0.2, 1)], pose).blocked - post, axis=1)
    assert np.median(from_centre) == pytest.approx(0.2, abs=0.05)
    assert from_centre.max() < 0.5


def test_crops_block_and_weeds_do_not():
    drive = Drive().look([(CROP, 1, 0.4, 0.1, 0.15), (WEED, 1, -0.6, 0.05, 0.03)])
    assert drive.at(1, 0.4) == BLOCKED
    assert drive.at(1, -0.6) < 10


def test_an_obstacle_is_remembered_out_of_view_and_cleared_when_seen_gone():
    post = [(OBSTACLE, 2, 0, 0.15, 1)]
    drive = Drive().look(post).look(post, Pose2(-4, 1, math.pi), frames=30)
    assert drive.at(1.87, 0) == BLOCKED
    assert not len(drive.look(frames=15).blocked)


def test_a_person_is_a_track_with_a_velocity_and_leaves_no_ghost():
    drive = Drive()
    for y in np.arange(-2, 0, 0.12):
        drive.look([(PERSON, 3, y, 0.13, 1.7)], frames=1)
    (person,) = drive.people
    assert person.position_m == pytest.approx([3, y], abs=0.12)
    assert person.velocity_mps == pytest.approx([0, 1.2], abs=0.2)
    assert not len(drive.blocked)
    assert drive.look(frames=20).people == []


def test_a_known_obstacle_that_the_mask_mistakes_for_a_person_stays_an_obstacle():
    drive = Drive().look([(OBSTACLE, 1, 0, 0.15, 1)]).look([(PERSON, 1, 0, 0.15, 1)])
    assert (drive.people, drive.at(0.87, 0)) == ([], BLOCKED)


def test_one_stray_sighting_beside_a_known_post_does_not_make_it_a_person():
    drive = Drive().look([(OBSTACLE, 2.5, 0, 0.06, 1.2)], frames=10)
    drive.look([(PERSON, 2.85, 0, 0.1, 1.2)], frames=1).look([(PERSON, 2.5, 0, 0.06, 1.2)], frames=10)
    assert drive.people == []


def test_a_post_whose_foot_passes_for_a_shoe_is_no_person():
    post = OBSTACLE, 3.5, 0, 0.06, 1.2
    drive = Drive().look([post, (PERSON, 3.5, 0, 0.065, 0.11)], frames=10)
    assert (drive.people, drive.at(3.44, 0)) == ([], BLOCKED)


@pytest.mark.parametrize(
    ("was_a_post", "turn_rad", "is_person"), [(True, 0.93, False), (False, 0.93, True), (True, 0, True)]
)
def test_a_post_that_was_glimpsed_whole_outweighs_only_a_stump_at_the_edge(was_a_post, turn_rad, is_person):
    drive = Drive().look([(OBSTACLE, 3.5, 0, 0.06, 1.2)] * was_a_post, frames=2)
    turned = Pose2(0.2, 0, turn_rad) @ Pose2(-0.2)
    assert bool(drive.look([(PERSON, 3.5, 0, 0.06, 1.2)], turned, frames=10).people) == is_person


@pytest.mark.parametrize(("side_px", "is_person"), [(5, False), (16, True)])
def test_a_shoe_at_the_pictures_edge_is_a_person_and_a_few_pixels_are_not(side_px, is_person):
    mask = scene()
    mask[300 : 300 + side_px, -side_px:] = PERSON
    mapper = Mapper(Mapping(), Body(), CLASSES)
    seen = [mapper.update(mask, frame / 10, LENS, MOUNT, Pose2()) for frame in range(1, 5)]
    assert bool(seen[-1].people) == is_person


@pytest.mark.parametrize(("frames", "blocks"), [(3, False), (10, True)])
def test_a_weed_blocks_the_way_only_if_it_keeps_passing_for_a_crop(frames, blocks):
    drive = Drive().look([(WEED, 0.8, 0, 0.05, 0.03)]).look([(CROP, 0.8, 0, 0.05, 0.03)], frames=frames)
    assert bool(len(drive.blocked)) == blocks


@pytest.mark.parametrize(("width_m", "counts"), [(0.33, False), (1.7, True)])
def test_one_sighting_is_enough_near_the_side_of_a_wide_robot(width_m, counts):
    drive = Drive()
    drive.mapper = Mapper(Mapping(), Body(width_m=width_m), CLASSES)
    assert bool(drive.look([(PERSON, 1.5, 1.5, 0.13, 1.7)], frames=1).people) == counts


def test_a_patch_too_small_for_a_person_is_an_obstacle_but_someone_lying_down_is_a_person():
    drive = Drive().look([(PERSON, 1, 0, 0.05, 0.15)])
    assert (drive.people, drive.at(0.96, 0)) == ([], BLOCKED)
    assert Drive().look([(PERSON, 2, y, 0.15, 0.2) for y in np.arange(-0.6, 0.7, 0.2)]).people


def test_a_person_is_seen_over_a_low_obstacle_which_still_blocks():
    drive = Drive().look([(PERSON, 3, 0, 0.13, 1.7), (OBSTACLE, 1.7, 0, 0.3, 0.25)])
    (person,) = drive.people
    assert person.position_m == pytest.approx([3, 0], abs=0.3)
    assert drive.at(1.42, 0) == BLOCKED


def test_a_person_among_crops_is_a_person():
    crop = (CROP, 1, 0, 0.15, 0.1)
    assert len(Drive().look([crop]).look([crop, (PERSON, 1, 0, 0.13, 1.7)]).people) == 1


def test_a_mark_on_the_ground_does_not_block():
    assert not len(Drive().look([(OBSTACLE, 2, 0, 0.04, 0.0)]).blocked)


def test_a_person_who_walks_towards_the_robot_is_remembered_out_of_view():
    drive = Drive()
    for y in np.arange(3.2, 2.2, -0.1):
        drive.look([(PERSON, 2.6 - (3.2 - y), y, 0.13, 1.7)], frames=1)
    (person,) = drive.look(frames=20).people
    assert np.linalg.norm(person.position_m) < 1.2


def test_two_people_keep_their_own_ids():
    drive, ids = Drive(), set()
    for y in np.arange(0, 1.5, 0.1):
        ids |= {
            p.id for p in drive.look([(PERSON, 2, 1 + y, 0.13, 1.7), (PERSON, 3, -1 - y, 0.13, 1.7)], frames=1).people
        }
    assert len(ids) == len(drive.people) == 2


def test_a_clock_that_jumps_back_clears_the_map():
    drive = Drive().look([(OBSTACLE, 2, 0, 0.15, 1)])
    drive.stamp_s = 0.0
    assert not len(drive.look(pose=Pose2(yaw=math.pi), frames=1).blocked)


def test_a_body_frame_in_place_of_the_optical_frame_is_named():
    with pytest.raises(InputError, match="optical frame"):
        Drive().mapper.update(scene(), 0.0, LENS, rigid((0, 0, 0.7), (0, 0.3, 0)), Pose2())


def test_a_model_with_no_drivable_class_is_refused():
    with pytest.raises(InputError, match=r"roles\.drivable"):
        Mapper(Mapping(), Body(), ["road", "car"])


def test_someone_left_standing_out_of_view_is_not_mistaken_for_a_newcomer():
    drive = Drive().look([(PERSON, 2, 2, 0.13, 1.7)], frames=10).look(pose=Pose2(yaw=-0.8), frames=80)
    people = drive.look([(PERSON, 2.5, 0, 0.13, 1.7)], Pose2(yaw=-0.8)).people
    assert np.array([person.position_m for person in people]) == pytest.approx(np.array([[2, 2], [2.5, 0]]), abs=0.15)


def test_a_clock_that_jumps_back_frees_nothing_in_the_blind_zone():
    drive = Drive().look([(OBSTACLE, 1, 0.5, 0.1, 1)]).look(pose=Pose2(1.1, 0), frames=1)
    drive.stamp_s = 0.0
    drive.look(pose=Pose2(1.1, 0), frames=1)
    assert np.linalg.norm(drive.blocked - [1, 0.5], axis=1).min() < 0.15


@pytest.mark.parametrize(("frames", "blocks"), [(3, False), (10, True)])
def test_a_speck_blocks_ground_that_was_seen_open_only_if_it_lasts(frames, blocks):
    drive = Drive().look().look([(OBSTACLE, 0.6, 0, 0.03, 0.03)], frames=frames)
    assert bool(len(drive.blocked)) == blocks


@pytest.mark.parametrize(("aside_m", "height_m", "blocks"), [(0, 0.15, False), (0, 0.6, True), (0.4, 0.15, True)])
def test_a_straddling_robot_takes_only_what_is_low_and_in_the_crop_for_a_stem(aside_m, height_m, blocks):
    drive = Drive()
    drive.mapper = Mapper(Mapping(), Body(length_m=0.4, width_m=1.6, track_m=1.5), CLASSES)
    row = [(CROP, x, 0.37, 0.1, 0.12) for x in np.arange(0.6, 2.5, 0.2)]
    drive.look(row).look([*row, (OBSTACLE, 1.1, 0.37 + aside_m, 0.02, height_m)], frames=10)
    assert bool(len(drive.blocked)) == blocks


def test_a_post_that_appears_on_open_ground_blocks_it_in_two_frames():
    assert len(Drive().look().look([(OBSTACLE, 0.6, 0, 0.03, 0.5)], frames=2).blocked)


def test_a_cell_that_the_body_has_come_to_straddle_is_cleared_and_one_at_its_edge_is_not():
    drive = Drive()
    drive.mapper = Mapper(Mapping(), Body(length_m=0.4, width_m=1.6, track_m=1.5), CLASSES)
    drive.look([(OBSTACLE, 1.03, y, 0.03, 0.5) for y in (0, 0.8)]).look(pose=Pose2(1), frames=1)
    sideways_m = drive.blocked[np.abs(drive.blocked[:, 0] - 1) < 0.06, 1]
    assert len(sideways_m)
    assert sideways_m.min() > 0.6
