"""Where the threat is: kriged fields and located flashes."""
