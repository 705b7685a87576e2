"""As much of NVIDIA's `cuda.bindings` as tritonclient's CUDA shared memory calls, over the driver's API."""
