<?xml version="1.0"?>
<package format="3">
  <name>weed_console</name>
  <version>0.4.0</version>
  <description>The operator's page, for a phone.</description>
  <maintainer email="maintainers@example.org">The weed maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-aiohttp</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>weed_core</exec_depend>
  <exec_depend>weed_nav</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
