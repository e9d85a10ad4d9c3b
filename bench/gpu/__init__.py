"""The GPU workloads, their peers, and the bundle that takes them to real hardware."""
