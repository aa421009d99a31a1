<?xml version="1.0"?>
<package format="3">
  <name>weed_treatment</name>
  <version>0.4.0</version>
  <description>Weed targets, nozzle timing, the field log and advice.</description>
  <maintainer email="maintainers@example.org">The weed maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>std_srvs</exec_depend>
  <exec_depend>weed_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
