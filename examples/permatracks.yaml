# The LIS3MDL array of the PermaTracks measurements: all that `magservo train --prior` needs.
board: {rows: 4, cols: 4, pitch: 0.035}
tool: {magnets: 1}
