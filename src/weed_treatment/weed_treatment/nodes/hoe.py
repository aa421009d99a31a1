"""rows and odom → hoe_planned."""

from weed_core import decoding
from weed_core.ros import localisation
from weed_core.ros.node import NEWEST, StageNode, run
from weed_msgs.msg import Hoe, Rows
from weed_treatment.hoe import HoeGuide
from weed_treatment.settings import HoeSettings


class HoeNode(StageNode[HoeSettings]):
    def __init__(self) -> None:
        super().__init__("hoe", HoeSettings)
        self.guide = HoeGuide(self.settings.hoe)
        self.commands = self.create_publisher(Hoe, "hoe_planned", 5)
        self.where = localisation.follow(self)
        self.create_subscription(Rows, "rows", self.on_rows, NEWEST)
        self.report(None)

    def on_rows(self, message: Rows) -> None:
        """The rows are fixed in the odometry frame, so the newest pose is the best."""
        rows = decoding.rows_from_message(message)
        shift_m, reason = self.guide.update(rows, self.where.pose, self.where.velocity, self.where.stamp_s)
        self.commands.publish(Hoe(header=message.header, lowered=not reason, side_shift=shift_m, inhibited=reason))


def main() -> None:
    run(HoeNode)
