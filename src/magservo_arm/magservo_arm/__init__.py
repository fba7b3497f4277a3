"""The guard, the arm back ends and the driver."""
