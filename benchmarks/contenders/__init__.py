"""One module a contender. A job is a function from a `Workload` to the `Call` that is timed."""
