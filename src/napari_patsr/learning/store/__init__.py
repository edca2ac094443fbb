"""Models on disk: where they are, their cards and their weights."""
