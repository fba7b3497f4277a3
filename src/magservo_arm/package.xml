<?xml version="1.0"?>
<package format="3">
  <name>magservo_arm</name>
  <version>0.1.0</version>
  <description>The motion guard, the RealMan client, arm probes and the driver node.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
