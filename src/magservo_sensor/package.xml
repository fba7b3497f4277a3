<?xml version="1.0"?>
<package format="3">
  <name>magservo_sensor</name>
  <version>0.1.0</version>
  <description>Wire formats of magnetometer boards, board probes and the sensor node.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
