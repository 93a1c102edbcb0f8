"""Naming every model that had a part in a detection or a reason."""


def join_versions(*models: str | None) -> str | None:
    """Each version once, sorted and joined by spaces. An argument may hold several already."""
    return " ".join(sorted({one for model in models if model for one in model.split()})) or None
