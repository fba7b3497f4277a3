<?xml version="1.0"?>
<package format="3">
  <name>magservo_cli</name>
  <version>0.1.0</version>
  <description>The magservo command.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>magservo_arm</exec_depend>
  <exec_depend>magservo_bench</exec_depend>
  <exec_depend>magservo_control</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_model</exec_depend>
  <exec_depend>magservo_sensor</exec_depend>
  <exec_depend>magservo_sim</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-typer</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
