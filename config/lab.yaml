# A real rig, to copy and fill in. `magservo rig` writes one from the arm's present pose instead.
# Metres and radians. Until the lines below are filled in, the arm cannot be enabled.
version: 1
name: lab  # the nodes' namespace is /lab
board:
  rows: 4
  cols: 4
  pitch: 0.06
  format: csv
  unit: gauss
  rate: 20
  # port: /dev/ttyUSB0
  # surface: the height of the board's top, in the arm's frame
tool:
  magnets: 2
  # radius: that of a ball about the tool point which holds the whole fixture
arm:
  driver: realman
  # address: that of the arm's controller
# workspace:
#   centre: [x, y, z, qx, qy, qz, qw] of the tool, about 100 mm above the board's centre
