"""From the messages of stations and feeds to evidence and coverage."""
