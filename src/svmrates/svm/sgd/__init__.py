"""One pass of kernel SGD. Each `Iterate` is one representation of the same function."""
