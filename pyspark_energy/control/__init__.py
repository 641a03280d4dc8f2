"""The live controller, which the driver's bridge starts and talks to in JSON lines. Internal."""
