"""Drives one valve a GPIO pin from `nozzles`. Outside a pulse, and so after any silence, every valve is closed."""

from collections import deque

import rclpy
from Jetson import GPIO
from rclpy.time import Time

from weed_msgs.msg import Nozzles

PINS = [11, 12, 13, 15]  # From the right end of the boom.


def drive():
    age_s = (node.get_clock().now() - Time.from_msg(newest[0].header.stamp)).nanoseconds * 1e-9
    opened = {pulse.nozzle for pulse in newest[0].pulses if pulse.start <= age_s < min(pulse.end, 0.5)}
    GPIO.output(PINS, [index in opened for index in range(len(PINS))])


rclpy.init()
node, newest = rclpy.create_node("valves"), deque([Nozzles()], maxlen=1)
GPIO.setmode(GPIO.BOARD)
GPIO.setup(PINS, GPIO.OUT, initial=GPIO.LOW)
node.create_subscription(Nozzles, "nozzles", newest.append, 1)
node.create_timer(0.002, drive)
try:
    rclpy.spin(node)
finally:
    GPIO.output(PINS, GPIO.LOW)
    GPIO.cleanup()
