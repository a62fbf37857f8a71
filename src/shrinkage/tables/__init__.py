"""Tables, from their files to a design and a saved model."""
