"""What anyone may see and ask for with no login. The console and the outputs both serve it."""
