"""What capping saves, on emulated hosts whose speed and power don't depend on the real CPUs."""
