"""The hinge loss on a kernel matrix, by descent on its dual, which has only box constraints."""
