<?xml version="1.0"?>
<package format="3">
  <name>magservo_bench</name>
  <version>0.1.0</version>
  <description>Scenarios, baselines, scoring and reports.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>magservo_arm</exec_depend>
  <exec_depend>magservo_control</exec_depend>
  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_model</exec_depend>
  <exec_depend>magservo_physics</exec_depend>
  <exec_depend>magservo_sim</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <!-- From pyproject.toml, as rosdep has no key: pytorch-mppi, threadpoolctl -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
