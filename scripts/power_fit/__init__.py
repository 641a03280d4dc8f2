"""The parts of fit_power_model.py."""
