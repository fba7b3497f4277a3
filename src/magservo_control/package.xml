<?xml version="1.0"?>
<package format="3">
  <name>magservo_control</name>
  <version>0.1.0</version>
  <description>The servo controller, workflows, the controller node and the launch file.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>magservo_arm</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_model</exec_depend>
  <exec_depend>magservo_msgs</exec_depend>
  <exec_depend>magservo_sensor</exec_depend>
  <exec_depend>magservo_sim</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- From pyproject.toml, as rosdep has no key: daqp -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
