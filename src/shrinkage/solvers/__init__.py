"""One method a file, and the driver that follows a path with any of them."""
