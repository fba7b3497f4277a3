# The twin: the paper's rig, simulated. Metres, radians and tesla.
version: 1
name: twin
board: {rows: 4, cols: 4, pitch: 0.06, format: csv, unit: gauss, rate: 20, surface: 0.12}
tool: {magnets: 2, radius: 0.03}
workspace:
  centre: [0.30, 0.0, 0.22, 0.0, 1.0, 0.0, 0.0]  # 100 mm above the board, pointing down
twin:
  board_pose: [0.30, 0.0, 0.12, 0.0, 0.0, 0.0, 1.0]
  magnets:  # N38 at 1.24 T gives 0.775 A m²; the axes are 120° apart
    - {position: [-0.02, 0.0, 0.0], moment: [-0.67117, 0.0, -0.3875], size: [0.01, 0.01]}
    - {position: [0.02, 0.0, 0.0], moment: [0.67117, 0.0, -0.3875], size: [0.01, 0.01]}
