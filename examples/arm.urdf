<?xml version="1.0"?>
<robot name="arm">
  <material name="white"><color rgba="0.95 0.95 0.96 1"/></material>
  <material name="slate"><color rgba="0.25 0.29 0.35 1"/></material>
  <material name="blue"><color rgba="0.13 0.52 0.9 1"/></material>

  <link name="base">
    <visual><origin xyz="0 0 0.015"/><geometry><cylinder radius="0.13" length="0.03"/></geometry><material name="slate"/></visual>
    <visual><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.085" length="0.08"/></geometry><material name="white"/></visual>
  </link>
  <link name="turret">
    <visual><origin xyz="0 0 0.01"/><geometry><cylinder radius="0.088" length="0.02"/></geometry><material name="slate"/></visual>
    <visual><origin xyz="0 0 0.08"/><geometry><cylinder radius="0.075" length="0.12"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.14" rpy="1.5708 0 0"/><geometry><cylinder radius="0.078" length="0.16"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.14" rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.18"/></geometry><material name="blue"/></visual>
  </link>
  <link name="upper_arm">
    <visual><origin xyz="0 0 0.21"/><geometry><cylinder radius="0.05" length="0.42"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.42" rpy="1.5708 0 0"/><geometry><cylinder radius="0.062" length="0.125"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.42" rpy="1.5708 0 0"/><geometry><cylinder radius="0.047" length="0.145"/></geometry><material name="blue"/></visual>
  </link>
  <link name="forearm">
    <visual><origin xyz="0 0 0.18"/><geometry><cylinder radius="0.038" length="0.36"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.36" rpy="1.5708 0 0"/><geometry><cylinder radius="0.047" length="0.095"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.36" rpy="1.5708 0 0"/><geometry><cylinder radius="0.035" length="0.11"/></geometry><material name="blue"/></visual>
  </link>
  <link name="hand">
    <visual><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.032" length="0.08"/></geometry><material name="slate"/></visual>
    <visual><origin xyz="0 0 0.09"/><geometry><box size="0.045 0.13 0.03"/></geometry><material name="slate"/></visual>
    <visual><origin xyz="0 0.04 0.14"/><geometry><box size="0.025 0.014 0.075"/></geometry><material name="blue"/></visual>
    <visual><origin xyz="0 -0.04 0.14"/><geometry><box size="0.025 0.014 0.075"/></geometry><material name="blue"/></visual>
  </link>
  <link name="tool"/>

  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.11"/><axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" effort="50" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.14"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="50" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="50" velocity="3"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="hand"/><origin xyz="0 0 0.36"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="50" velocity="3"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="hand"/><child link="tool"/><origin xyz="0 0 0.16"/>
  </joint>
</robot>
