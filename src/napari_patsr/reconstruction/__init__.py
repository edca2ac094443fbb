"""From recorded signals to a focused image."""
