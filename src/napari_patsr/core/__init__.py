"""The types that every step passes on, and the scores that judge an image."""
