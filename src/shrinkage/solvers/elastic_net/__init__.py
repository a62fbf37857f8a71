"""Methods for the lasso and the elastic net. `path` chooses among them."""
