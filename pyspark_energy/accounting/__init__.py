"""From event logs to joules: reading, the power model, attribution and advice. Internal."""
