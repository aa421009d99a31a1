<?xml version="1.0"?>
<!-- base_link is on the ground, under the middle of the axle. Measure your own camera's pose. -->
<robot name="small">
  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.14"/>
      <geometry><box size="0.42 0.33 0.18"/></geometry>
      <material name="green"><color rgba="0.2 0.5 0.25 1"/></material>
    </visual>
  </link>
  <link name="camera_link">
    <visual><geometry><box size="0.03 0.06 0.03"/></geometry></visual>
  </link>
  <link name="camera_optical"/>
  <joint name="camera" type="fixed">
    <parent link="base_link"/>
    <child link="camera_link"/>
    <origin xyz="0.2 0 0.7" rpy="0 0.7 0"/>
  </joint>
  <joint name="optical" type="fixed">
    <parent link="camera_link"/>
    <child link="camera_optical"/>
    <origin rpy="-1.5707963 0 -1.5707963"/>
  </joint>
</robot>
