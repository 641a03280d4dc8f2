"""Share each machine's energy among executors and tasks. docs/accounting.md gives the rules."""
