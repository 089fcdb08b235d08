"""Newton steps for any loss, on one kernel matrix: for all folds and lambdas, or one fit."""
