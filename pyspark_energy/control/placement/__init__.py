"""The scheduler's controller: a process of its own, so that it and capping fail apart. Internal."""
