"""The workloads in PyTorch and JAX, on the arguments that the CUDA programs export."""
