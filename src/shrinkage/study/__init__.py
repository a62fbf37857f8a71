"""From a table and a target to a model, an honest estimate of its error, and its findings."""
