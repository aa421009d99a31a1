<?xml version="1.0"?>
<package format="3">
  <name>weed_nav</name>
  <version>0.4.0</version>
  <description>A*, local avoidance and the safety gate.</description>
  <maintainer email="maintainers@example.org">The weed maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>weed_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
