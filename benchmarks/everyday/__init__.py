"""Every public name, on a small and a large input, beside what a user would otherwise call."""
