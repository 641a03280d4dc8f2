"""Power limiters, one module for each mechanism."""
