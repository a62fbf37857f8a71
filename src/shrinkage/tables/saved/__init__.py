"""The saved model: how a row becomes features, and how those become a prediction."""
