"""A live agent: its loop, its threads and its relays."""
