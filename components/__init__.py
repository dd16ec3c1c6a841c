"""One folder per task, and two that the tasks share: `text` and `encoders`."""
