"""Changing a site's settings, while it runs or across a restart, at no more cost than it must."""
