"""The array operations that differ between NumPy and PyTorch, and how kernels run."""
