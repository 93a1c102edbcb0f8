"""A score as one HTML file that needs nothing else."""

import base64
import io
from pathlib import Path

from jinja2 import Template
from matplotlib.figure import Figure

from fulmen.evaluation import charts
from fulmen.evaluation.card import Card
from fulmen.evaluation.summary import Summary


def write_report(path: Path, card: Card, summary: Summary) -> None:
    source = Path(__file__).with_name("report.html").read_text("utf-8")
    page = Template(source, autoescape=True).render(
        site=card.config.title or card.config.site,
        summary=summary,
        performance=_inline(charts.performance_diagram(card)),
        reliability=_inline(charts.reliability_diagram(card)),
        timelines=[_inline(charts.timeline(card, storm)) for storm in charts.worst_storms(card)],
    )
    path.write_text(page, "utf-8")


def _inline(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150)
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
