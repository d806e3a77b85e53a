"""What each command does: a source in front of the planner, a writer behind it."""
