"""The optimiser over a class of distributions. It knows the learner and the class, and no claim."""
