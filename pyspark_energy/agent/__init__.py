"""The host agent: the only code that touches hardware while a job runs. Internal."""
