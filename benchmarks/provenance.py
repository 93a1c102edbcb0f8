"""Which code and which data a benchmark measures."""

import hashlib
import subprocess
from pathlib import Path

import fulmen_models
from fulmen_models.scoring.results import Provenance

ROOT = Path(__file__).resolve().parents[1]
# The benchmarks write into these folders, and nothing there changes a score.
_OUTPUTS = (":!benchmarks/results", ":!docs")


def measuring(*data):
    """Call it before the work begins, with the folders that the benchmark reads."""
    if not Path(fulmen_models.__file__).resolve().is_relative_to(ROOT):
        raise SystemExit(f"Python imports another copy of Fulmen: pip install --editable {ROOT}")
    return Provenance(
        commit=_git("rev-parse", "HEAD"),
        uncommitted_changes=bool(_git("status", "--porcelain", "--", *_OUTPUTS)),
        data_sha256=data_sha256(data) if data else None,
    )


def data_sha256(folders):
    """The hash of each file's name and content. It does not depend on where the folders are."""
    digest = hashlib.sha256()
    for folder in folders:
        files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        if not files:
            raise SystemExit(f"{folder} holds no data: set FULMEN_DATA")
        for name in sorted(files):
            content = hashlib.sha256(files[name].read_bytes()).hexdigest()
            digest.update(f"{content} {name}\n".encode())
    return digest.hexdigest()


def _git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True).strip()
