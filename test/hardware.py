"""Gazebo stands in for a robot whose topics and frames have other names than ours."""

import json
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import SetBool

from weed_bringup.robot import load_robot
from weed_bringup.runner import node_command
from weed_bringup.simulation import prepare_simulation
from weed_console.pairing import free_port
from weed_core import processes

ROVER = f"""
namespace: rover
topics: {{image: front/image, camera_info: front/info, odom: wheels/odom, cmd_vel: wheels/cmd}}
twist_stamped: true
area_closed: true
body: {{max_speed_mps: 0.8}}
console: {{folder: console, port: {free_port()}}}
"""


def drive_rover(folder, commands):
    """Start the hardware and `commands`, which may read rover.yaml. Arm the robot, and return the referee's result."""
    (folder / "rover.yaml").write_text(ROVER)
    robot = load_robot(str(folder / "rover.yaml"))
    hardware = prepare_simulation("rows", 7, ["row_length_m=3", "people=0"], folder / "sim", hardware=robot)
    commands = commands | hardware.programs | {node.name: node_command(node) for node in hardware.nodes}
    (folder / "sim" / "logs").mkdir()
    children = {
        name: processes.start(command, folder / f"{name}.log", hardware.environment)
        for name, command in commands.items()
    }
    context = rclpy.Context()
    rclpy.init(context=context)
    try:
        node = rclpy.create_node("operator", context=context)
        arm = node.create_client(SetBool, "/rover/arm")
        assert arm.wait_for_service(60)
        time.sleep(0.5)
        reply = arm.call_async(SetBool.Request(data=True))
        rclpy.spin_until_future_complete(node, reply, SingleThreadedExecutor(context=context), 30)
        assert reply.result().success
        children["referee"].wait(300)
    finally:
        processes.stop(list(children.values()))
        context.shutdown()
    return json.loads((folder / "sim" / "result.json").read_text())
