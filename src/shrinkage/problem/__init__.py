"""Losses, penalties, and the duality gap that certifies an answer."""
