"""Each person's bookmarks."""
