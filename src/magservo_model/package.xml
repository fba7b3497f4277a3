<?xml version="1.0"?>
<package format="3">
  <name>magservo_model</name>
  <version>0.1.0</version>
  <description>The latent model, its training and the model node.</description>
  <maintainer email="magservo@example.org">The MagServo project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>magservo_core</exec_depend>
  <exec_depend>magservo_msgs</exec_depend>
  <exec_depend>magservo_physics</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
