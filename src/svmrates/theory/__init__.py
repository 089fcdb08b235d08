"""The paper's rates and schedules. This package imports nothing else of svmrates."""
