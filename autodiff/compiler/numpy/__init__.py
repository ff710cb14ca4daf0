"""Programs as NumPy code: for the `"numpy"` back end to run, and for people to read."""
