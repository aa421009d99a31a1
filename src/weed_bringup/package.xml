<?xml version="1.0"?>
<package format="3">
  <name>weed_bringup</name>
  <version>0.4.0</version>
  <description>The node graph, launch files, settings and the weed command.</description>
  <maintainer email="maintainers@example.org">The weed maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>weed_console</exec_depend>
  <exec_depend>weed_core</exec_depend>
  <exec_depend>weed_data</exec_depend>
  <exec_depend>weed_eval</exec_depend>
  <exec_depend>weed_nav</exec_depend>
  <exec_depend>weed_perception</exec_depend>
  <exec_depend>weed_treatment</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
