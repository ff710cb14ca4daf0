"""What a function can reach besides its arguments. A replayed graph is right only while none of that changes."""
