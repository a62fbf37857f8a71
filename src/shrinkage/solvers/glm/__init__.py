"""Methods for generalised linear models. `choice` chooses among them."""
