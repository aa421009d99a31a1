"""What a bag of ours holds: each topic's type, and whether it is latched."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan, NavSatFix
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from weed_msgs.msg import Classes, Hoe, Nozzles, People, Rows, Weeds

RECORDED = {
    "camera/image_raw": (Image, False),
    "camera/camera_info": (CameraInfo, False),
    "odom": (Odometry, False),
    "imu": (Imu, False),
    "scan": (LaserScan, False),
    "fix": (NavSatFix, False),
    "/tf": (TFMessage, False),
    "/tf_static": (TFMessage, True),
    "map": (OccupancyGrid, True),
    "goal_pose": (PoseStamped, False),
    "robot_settings": (String, True),
    "segmentation/classes": (Classes, True),
    "segmentation/mask": (Image, False),
    "people": (People, False),
    "rows": (Rows, False),
    "grid": (OccupancyGrid, True),
    "plan": (Path, False),
    "local_plan": (Path, False),
    "weeds": (Weeds, False),
    "nozzles": (Nozzles, False),
    "valves": (Nozzles, False),
    "hoe": (Hoe, False),
    "cmd_vel": (Twist, False),
    "goal_status": (DiagnosticStatus, True),
    "/diagnostics": (DiagnosticArray, False),
}
