"""plants, odom and fix → weeds, nozzles_planned, coverage, and the field log."""

import numpy as np
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import NavSatFix

from weed_core import decoding
from weed_core.ros import localisation, messages
from weed_core.ros.node import SENSOR, StageNode, run
from weed_msgs.msg import Nozzles, Plants, Weed, Weeds
from weed_treatment.settings import WeederSettings
from weed_treatment.weeder import Weeder

_COVERAGE_FRAMES = 10


class WeederNode(StageNode[WeederSettings]):
    def __init__(self) -> None:
        super().__init__("weeder", WeederSettings)
        self.weeder, self.frames = Weeder(self.settings), 0
        self.waiting: Plants | None = None
        self.nozzles = self.create_publisher(Nozzles, "nozzles_planned", 5)
        self.weeds = self.create_publisher(Weeds, "weeds", 5)
        self.coverage = self.create_publisher(OccupancyGrid, "coverage", 1)
        self.where = localisation.follow(self, self.process)
        self.create_subscription(NavSatFix, "fix", self.weeder.earth.add_fix, SENSOR)
        self.create_subscription(Nozzles, "nozzles", self.on_sent, 10)
        self.create_subscription(Plants, "plants", self.on_plants, 5)

    def on_sent(self, message: Nozzles) -> None:
        self.weeder.sent(decoding.pulses_from_message(message), message.inhibited)

    def on_plants(self, message: Plants) -> None:
        self.waiting = message
        self.process()

    def process(self) -> None:
        where, message, weeder = self.where, self.waiting, self.weeder
        if (
            message is None
            or (pose := where.in_odom(where.base_frame, stamp_s := decoding.seconds(message.header.stamp))) is None
        ):
            return
        self.waiting, self.frames = None, self.frames + 1
        weeder.locate(where)
        plants, view_m = decoding.plants_from_message(message), np.reshape(message.view, (-1, 2))
        pulses = weeder.update(plants, view_m, pose, where.velocity, stamp_s)
        self.nozzles.publish(messages.pulses_to_message(pulses, self.settings.boom.nozzles, message.header))
        weeds = Weeds(header=message.header)
        for target in (target for target in weeder.targets.near if target.id):
            weed = Weed(id=target.id, radius=target.radius_m, confidence=target.confidence, state=target.state.value)
            weed.position.x, weed.position.y = target.position_m.tolist()
            weeds.weeds.append(weed)
        self.weeds.publish(weeds)
        if self.frames % _COVERAGE_FRAMES == 0:
            self.coverage.publish(messages.grid_to_message(weeder.covered(pose, stamp_s), message.header))
        self.report(weeder.problem)

    def close(self) -> None:
        self.weeder.close()


def main() -> None:
    run(WeederNode)
