"""plants, crops, odom, fix, nozzles and valves → weeds, nozzles_planned, coverage, progress and the field log."""

import math
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from weed_core import decoding
from weed_core.boundary import boundary_from_text
from weed_core.causes import Reason
from weed_core.errors import InputError
from weed_core.geometry import Pose2
from weed_core.grid import Grid
from weed_core.robot import Pulse
from weed_core.ros import localisation, messages
from weed_core.ros.node import LATCHED, NEWEST, SENSOR, StageNode, run
from weed_core.timeline import FIRST_REAL_TIME_S, Timeline
from weed_msgs.msg import Job, Nozzles, Plants, Progress, Weed, Weeds
from weed_msgs.srv import StartJob
from weed_treatment.boom import LEAST_SPEED_MPS
from weed_treatment.settings import WeederSettings
from weed_treatment.weeder import Sight, Weeder

OVERVIEW_PERIOD_S = 0.5


class WeederNode(StageNode[WeederSettings]):
    def __init__(self) -> None:
        super().__init__("weeder", WeederSettings)
        self.weeder = Weeder(self.settings, Timeline(self.get_namespace().rstrip("/")))
        self.waiting: Plants | None = None
        self.crops: Grid | None = None
        self.overview_s = -math.inf
        self.published_job: object = None
        self.nozzles = self.create_publisher(Nozzles, "nozzles_planned", 5)
        self.weeds = self.create_publisher(Weeds, "weeds", 5)
        self.coverage = self.create_publisher(OccupancyGrid, "coverage", 1)
        self.overview = self.create_publisher(OccupancyGrid, "overview", 1)
        self.progress = self.create_publisher(Progress, "progress", 1)
        self.jobs = self.create_publisher(Job, "job", LATCHED)
        self.where = localisation.follow(self, self.process)
        self.create_subscription(NavSatFix, "fix", self.on_fix, SENSOR)
        self.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 20)
        self.create_subscription(Nozzles, "nozzles", self.on_sent, 10)
        self.create_subscription(Nozzles, "valves", self.on_report, 50)
        self.create_subscription(OccupancyGrid, "crops", self.on_crops, NEWEST)
        self.create_subscription(Plants, "plants", self.on_plants, 5)
        self.create_service(StartJob, "start_job", self.on_start_job)
        self.create_service(Trigger, "refill", self.on_refill)
        self.publish_job()

    def on_start_job(self, request: StartJob.Request, response: StartJob.Response) -> StartJob.Response:
        try:
            failure = self.start_job(request)
            response.message = failure.text if failure else ""
        except InputError as error:
            response.message = str(error)
        response.success = not response.message
        self.publish_job()
        return response

    def start_job(self, request: StartJob.Request) -> Reason | None:
        if abs(self.where.velocity.speed_mps) > LEAST_SPEED_MPS:
            raise InputError("Stop the robot first.")
        details = decoding.details_from_message(request.job)
        boundary = boundary_from_text(request.job.boundary, "the job") if request.job.boundary else None
        if boundary and (fix := self.weeder.earth.newest):
            boundary.require_near(fix.longitude, fix.latitude)
        if request.amend and self.weeder.log.job.id:
            return self.weeder.amend_job(details, boundary)
        return self.weeder.order_job(details, boundary, self.now_s())

    def on_refill(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        failure = self.weeder.refill()
        response.success = failure is None
        response.message = failure.text if failure else ""
        self.publish_progress(self.where.pose, messages.header(self.now_s(), self.where.odom_frame))
        return response

    def on_fix(self, message: NavSatFix) -> None:
        self.weeder.earth.add_fix(message)
        self.weeder.timeline.hear_fix(message, self.now_s())

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        if now_s := self.now_s():  # A simulation's clock may not have begun.
            self.weeder.timeline.hear_diagnostics(message, now_s)

    def on_sent(self, message: Nozzles) -> None:
        stamp_s = decoding.seconds(message.header.stamp)
        self.weeder.witness.sent(stamp_s, decoding.pulses_from_message(message), message.inhibited, self.now_s())
        self.weeder.timeline.hear_nozzles(message, self.now_s())

    def on_report(self, message: Nozzles) -> None:
        stamp_s = decoding.seconds(message.header.stamp)
        self.weeder.witness.reported(stamp_s, decoding.pulses_from_message(message), message.inhibited)

    def on_crops(self, message: OccupancyGrid) -> None:
        self.crops = decoding.grid_from_message(message)

    def on_plants(self, message: Plants) -> None:
        self.waiting = message
        self.process()

    def process(self) -> None:
        if (message := self.waiting) is None:
            return
        stamp_s = decoding.seconds(message.header.stamp)
        if (pose := self.where.in_odom(self.where.base_frame, stamp_s)) is None:
            return
        self.waiting = None
        self.weeder.clock_offset_s = time.time() - stamp_s if stamp_s < FIRST_REAL_TIME_S else 0.0
        self.weeder.locate(self.where)
        plants = decoding.plants_from_message(message)
        view_m = np.reshape(message.view, (-1, 2))
        pulses = self.weeder.update(Sight(stamp_s, pose, self.where.velocity, plants, view_m, self.crops))
        self.publish_pulses(pulses, message.header)
        self.publish_weeds(message.header)
        if not 0 <= stamp_s - self.overview_s < OVERVIEW_PERIOD_S:
            self.overview_s = stamp_s
            self.publish_job()
            self.publish_progress(pose, message.header)
            self.coverage.publish(messages.grid_to_message(self.weeder.covered(pose, stamp_s), message.header))
        self.note("job", str(self.weeder.log.job.id))
        self.note("position_error_m", f"{self.weeder.earth.error_m:.2f}")
        self.report(self.weeder.problem)

    def publish_pulses(self, pulses: list[Pulse], header: Header) -> None:
        acts_s = self.settings.body.command_delay_s
        due = {
            pulse.nozzle for pulse in pulses if pulse.start_s < acts_s + self.weeder.period_s and pulse.end_s > acts_s
        }
        message = messages.pulses_to_message(pulses, due, self.settings.boom.nozzles, header)
        message.inhibited = hold.text if (hold := self.weeder.hold) else ""
        self.nozzles.publish(message)

    def publish_weeds(self, header: Header) -> None:
        weeds = Weeds(header=header)
        for target in self.weeder.targets.near:
            if target.id:
                weed = Weed(
                    id=target.id, radius=target.radius_m, confidence=target.confidence, state=target.state.value
                )
                weed.position.x, weed.position.y = target.position_m.tolist()
                weeds.weeds.append(weed)
        self.weeds.publish(weeds)

    def publish_job(self) -> None:
        job = self.weeder.log.job
        if job.id and self.published_job != (stated := (job.id, job.ordered, job.details, job.boundary)):
            self.published_job = stated
            message = messages.job_to_message(job.details, job.boundary)
            message.id = job.id
            message.ordered = job.ordered
            self.jobs.publish(message)

    def publish_progress(self, pose: Pose2, header: Header) -> None:
        weeder = self.weeder
        overview = weeder.overview
        progress = Progress(header=header, job=weeder.log.job.id, litres=weeder.log.use.litres, tank=weeder.tank)
        progress.covered = overview.covered_m2
        progress.weeds_treated = overview.weeds_treated
        progress.origin = list(weeder.log.job.origin or ())
        progress.pose = list(weeder.placing.pose_in_log(pose)) if weeder.placing.is_placed else []
        self.progress.publish(progress)
        if overview.grid and self.overview.get_subscription_count():
            self.overview.publish(messages.grid_to_message(overview.grid, Header(stamp=header.stamp, frame_id="job")))

    def close(self) -> None:
        self.weeder.close()


def main() -> None:
    run(WeederNode)
