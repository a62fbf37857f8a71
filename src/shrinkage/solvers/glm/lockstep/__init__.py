"""Eight neighbouring alphas solved together, so that each pass over X serves them all."""
