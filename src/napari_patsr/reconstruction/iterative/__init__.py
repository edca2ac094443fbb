"""Model-based methods. Their solvers know only the operator protocol."""
