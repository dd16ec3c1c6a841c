"""Training: `fitting` walks the steps, and `trainer` is the one gradient loop."""
