"""Works a page with the mouse and the keyboard."""
