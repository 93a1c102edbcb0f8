"""Keeping the hubs of a site on the same settings and accounts, through their database.

Each hub remembers what it last found there. What differs from that is its own change, which it adds
to what is there now. So a hub that has been away, or cut off, undoes nothing by coming back.
"""
