"""The two inner loops, spread and gather, for the CPU and for CUDA."""
