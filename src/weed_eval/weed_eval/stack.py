"""The settings of the whole chain, which a scenario, a robot file and a replay all have."""

from weed_core.jobs import JobDetails
from weed_core.robot import Body
from weed_nav.settings import Coverage, PlannerSettings, Planning, Safety
from weed_perception.mapping.mapper import Mapping
from weed_perception.mapping.row_guard import RowSettings
from weed_perception.segmentation.vision import Models
from weed_treatment.settings import Boom, Hoe, Treatment, WeederSettings


class Stack(Models):
    body: Body = Body()
    mapping: Mapping = Mapping()
    planning: Planning = Planning()
    coverage: Coverage = Coverage()
    safety: Safety = Safety()
    boom: Boom = Boom()
    hoe: Hoe = Hoe()
    treatment: Treatment = Treatment()
    job: JobDetails = JobDetails()

    def planner_settings(self) -> PlannerSettings:
        planning = self.planning.for_sensors(self.mapping.scan)
        return PlannerSettings(body=self.body, planning=planning, coverage=self.coverage)

    def weeder_settings(self, valves_report: bool = False) -> WeederSettings:
        return WeederSettings(
            body=self.body,
            boom=self.boom,
            treatment=self.treatment,
            job=self.job,
            boundary=self.coverage.boundary,
            valves_report=valves_report,
        )

    def row_settings(self) -> RowSettings:
        trusted = self.treatment.trust_model or self.coverage.pattern == "stripes"
        return RowSettings(trust_model=trusted, spacing_m=self.coverage.row_spacing_m)
