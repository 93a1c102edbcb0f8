"""From stations' and feeds' messages to evidence and coverage."""
