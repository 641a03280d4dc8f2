"""Meters and limiters, one module for each device family. Internal."""
