"""The inner loops, chiefly spread and gather, and the choice between the CPU and CUDA."""
