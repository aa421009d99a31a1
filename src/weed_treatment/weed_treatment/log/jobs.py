"""Which job the robot is on: when one begins, and what its details and its field are."""

from pathlib import Path

from weed_core.boundary import Boundary, boundary_from_text, read_boundary
from weed_core.jobs import JobDetails
from weed_treatment.log.store import FieldLog
from weed_treatment.settings import WeederSettings

HOUR_S = 3600.0
DEFINING = ("field", "product")  # With another of these, it is another job.


class Jobs:
    """A job that an operator has ordered keeps its own details and field. Any other follows the settings."""

    def __init__(self, settings: WeederSettings, log: FieldLog) -> None:
        self._log = log
        self._resume_within_s = settings.treatment.resume_within_h * HOUR_S
        self._set_boundary = read_boundary(Path(settings.boundary)) if settings.boundary else None
        self._set_details = settings.job.model_copy(
            update={"field": settings.job.field or Path(settings.boundary).stem}
        )
        self._has_resumed = False
        self.boundary = self._set_boundary
        if log.job.ordered and log.job.boundary:
            self.boundary = boundary_from_text(log.job.boundary, "the field log")

    def order(self, details: JobDetails, boundary: Boundary | None, stamp_s: float) -> None:
        """Without a boundary, that of the settings counts."""
        self.boundary = boundary or self._set_boundary
        details = details.model_copy(update={"field": details.field or (self.boundary.name if self.boundary else "")})
        self._log.begin_job(details, self._boundary_text, stamp_s, ordered=True)
        self._has_resumed = True

    def amend(self, details: JobDetails, boundary: Boundary | None) -> None:
        """From now on, the job is the operator's."""
        self.boundary = boundary or self.boundary
        self._log.amend_job(details, self._boundary_text, ordered=True)

    def choose(self, stamp_s: float) -> bool:
        """Begin a job after a long break, or when the settings describe another. Say whether one began."""
        job = self._log.job
        is_old = job.last_s is None or stamp_s - job.last_s > self._resume_within_s
        is_resuming = not (self._has_resumed or job.ordered)
        self._has_resumed = True
        if is_old or (is_resuming and self._differs_from_settings()):
            self.boundary = self._set_boundary
            self._log.begin_job(self._set_details, self._boundary_text, stamp_s, ordered=False)
            return True
        if is_resuming:
            stated = self._set_details.model_dump(exclude_defaults=True)
            self._log.amend_job(
                job.details.model_copy(update=stated), self._boundary_text or job.boundary, ordered=False
            )
        return False

    @property
    def _boundary_text(self) -> str:
        return self.boundary.as_text() if self.boundary else ""

    def _differs_from_settings(self) -> bool:
        pairs = ((getattr(self._log.job.details, name), getattr(self._set_details, name)) for name in DEFINING)
        return any(logged and stated and logged != stated for logged, stated in pairs)
