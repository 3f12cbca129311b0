"""A result in the browser: the one-file report, and the view that the app shares with it."""
