"""Which pass comes next. Passes are numbered from the first, to its left."""

from collections import defaultdict

WORK_M = 1.0  # A neighbouring pass is taken on once it has shown work for this far.


class Schedule:
    """A pass in which the tool was off for a stretch is driven once more."""

    def __init__(self) -> None:
        self.index = 0
        self._direction = 1
        self._driven = {0}
        self._driven_twice: set[int] = set()
        self._with_gaps: set[int] = set()
        self._work_m: dict[int, float] = defaultdict(float)

    def saw_work(self, side: int, along_m: float) -> None:
        """`side` is 1 for the robot's left, and -1 for its right."""
        self._work_m[self.index + side * self._direction] += along_m

    def saw_gap(self) -> None:
        self._with_gaps.add(self.index)

    def next_pass(self) -> int | None:
        """The nearest comes first, and of two as near, one with a gap. This very pass comes last."""
        fresh = {index for index, work_m in self._work_m.items() if work_m > WORK_M} - self._driven
        waiting = fresh | (self._with_gaps - self._driven_twice)
        return min(
            waiting, key=lambda index: (index == self.index, abs(index - self.index), index in fresh), default=None
        )

    def swaths_to(self, index: int) -> int:
        """Return how many swaths to the robot's left a pass lies."""
        return (index - self.index) * self._direction

    def turn_into(self, index: int) -> None:
        if index in self._driven:
            self._driven_twice.add(index)
        self._driven.add(index)
        self.index = index
        self._direction = -self._direction
