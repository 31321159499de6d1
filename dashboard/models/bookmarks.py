"""Each person's bookmarks, and the choice of browser."""
