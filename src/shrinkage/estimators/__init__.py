"""The scikit-learn faces: validate, state the problem, store the result."""
