"""Writing a site's configuration, its broker's and its logins."""
