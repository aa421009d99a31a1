"""Why the robot stands or does not spray, and what to do about it, in a farmer's words."""

from collections.abc import Sequence
from typing import NamedTuple

from weed_console.link import News
from weed_core.causes import Cause, Reason
from weed_core.rows import Mode


class Advice(NamedTuple):
    """`detail` is the node's own message, for whoever maintains the robot."""

    why: str
    remedy: str
    detail: str = ""


ADVICE = {
    Cause.DISARMED: Advice("The robot is not armed.", "Check the ground round it, and tap Arm."),
    Cause.ESTOP: Advice("The emergency stop is pressed.", "Release it on the robot, and tap Arm."),
    Cause.PAUSED: Advice("The job is paused.", "Tap Resume to go on."),
    Cause.JOYSTICK: Advice("Someone is using the joystick.", "Nothing is sprayed meanwhile."),
    Cause.DRY_RUN: Advice("This is a dry run, so nothing is sprayed.", "To spray, stop and choose Live under Check."),
    Cause.AREA_OPEN: Advice(
        "The robot cannot be relied on to see people.", "Close the field to people, and set area_closed in its file."
    ),
    Cause.PERSON: Advice("Someone is near the robot.", "Step away from it. It goes on by itself."),
    Cause.OBSTACLE: Advice("Something is in the way.", "Take it away, or drive past it with the joystick."),
    Cause.CROP: Advice("A wheel would run over the crop.", "Line the robot up with the joystick, and go on."),
    Cause.UNSEEN_GROUND: Advice("The robot cannot see the ground ahead.", "Clean the lens, or drive on a little."),
    Cause.NO_WAY: Advice("The robot finds no safe way on.", "Clear the way, or drive past with the joystick."),
    Cause.NO_ROWS: Advice("The robot sees no rows.", "Drive it to within 2 m of them, facing along them. Tap Start."),
    Cause.NO_HEADLAND: Advice("There is no room to turn.", "Drive it to the next rows with the joystick. Tap Start."),
    Cause.BAD_GOAL: Advice("The robot cannot do this job here.", "Check that the job has the right field."),
    Cause.TANK: Advice("The tank needs filling.", "Tap Stop and fill it. Then tap Tank is full, Arm and Resume."),
    Cause.BATTERY: Advice("The battery is low.", "Charge or change it. The job goes on from here."),
    Cause.DISK: Advice("The robot cannot keep its records.", "Free some space on it, and switch it off and on."),
    Cause.CAMERA: Advice("The camera gives no usable picture.", "Clean the lens, and check its cable."),
    Cause.POSITION: Advice(
        "The robot is not sure where it is in the field.", "Check the antenna and the corrections, and the boundary."
    ),
    Cause.ODOMETRY: Advice("The robot lost track of its own motion.", "Check the wheels. Then arm it again."),
    Cause.VALVES: Advice("The valves do not answer properly.", "Check their cable and power."),
    Cause.SILENCE: Advice("A sensor has gone quiet.", "Check the cables of the camera and the wheels."),
    Cause.LATE: Advice("The robot's computer cannot keep up.", "Stop any recording, and let it cool."),
    Cause.TOOL: Advice("The sprayer is not ready.", "Run the checks under Check."),
    Cause.FAULT: Advice("Something is wrong.", "Run the checks under Check."),
}
NODE_GONE = Advice("Part of the robot's software is not running.", "Wait a moment, or switch it off and on.")
NOT_TRUSTED = Advice(
    "No rows are in view, so nothing is sprayed.", "If this lasts, record a drive and adapt the model."
)
# These only pass on what another node says better.
_ECHOES = Cause.TOOL, Cause.SILENCE
_SELF_EXPLANATORY = Cause.DISARMED, Cause.ESTOP, Cause.PAUSED, Cause.JOYSTICK, Cause.DRY_RUN, Cause.PERSON


def advise(news: News, nodes: Sequence[str]) -> list[Advice]:
    """Return the causes first, and being disarmed or paused last."""
    gone = [name for name in nodes if news.node(name) is None]
    reasons: dict[Cause, Reason] = {}
    for name in nodes:
        if (node := news.node(name)) and node.reason:
            reasons.setdefault(node.reason.cause, node.reason)
    if news.is_working and (shut_by := news.note("safety", "tools")):
        reasons.setdefault(Cause(shut_by), Reason(Cause(shut_by), ""))
    if gone or reasons.keys() - {*_ECHOES, *_SELF_EXPLANATORY}:
        reasons = {cause: reason for cause, reason in reasons.items() if cause not in _ECHOES}
    if not news.armed:
        reasons.pop(Cause.PAUSED, None)

    advice = [NODE_GONE._replace(detail=f"Silent: {', '.join(gone)}.")] if gone else []
    for cause, text in sorted(reasons.values(), key=lambda reason: reason.cause in _SELF_EXPLANATORY):
        advice.append(ADVICE[cause]._replace(detail="" if cause in _SELF_EXPLANATORY else text))
    if news.is_working and news.mode == Mode.NOTHING:
        advice.append(NOT_TRUSTED)
    return advice
