"""Methods for the group and multi-task lassos. `method` chooses among them."""
