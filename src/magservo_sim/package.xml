<?xml version="1.0"?>
<package format="3">
  <name>magservo_sim</name>
  <version>0.1.0</version>
  <description>The twin: a simulated board and arm, in-process and as devices.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>magservo_arm</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_physics</exec_depend>
  <exec_depend>magservo_sensor</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <!-- From pyproject.toml, as rosdep has no key: threadpoolctl -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
