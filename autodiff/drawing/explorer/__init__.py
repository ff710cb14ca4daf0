"""The web page for stepping through a graph."""
