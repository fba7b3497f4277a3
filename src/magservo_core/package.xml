<?xml version="1.0"?>
<package format="3">
  <name>magservo_core</name>
  <version>0.1.0</version>
  <description>Poses, rig files, stored formats and the description of the ROS graph.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>magservo_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <!-- From pyproject.toml, as rosdep has no key: backports.zstd, threadpoolctl -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
