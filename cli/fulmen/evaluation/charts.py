"""The pictures of a score and of a tuning."""

from collections.abc import Sequence

import numpy as np
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fulmen.evaluation.card import FIELD, RING, SHOWN_RADII, WARNING, Card, Storm
from fulmen.evaluation.timeline import COLOURS
from fulmen.evaluation.tuning import CURRENT, Tuning
from fulmen_core.alerts import Level
from fulmen_core.clock import iso
from fulmen_models.gridded.schedule import DAY_S
from fulmen_models.scoring.contingency import pooled
from fulmen_models.scoring.intervals import score_interval
from fulmen_models.scoring.probability import reliability

MOST_TIMELINES = 8
PLAIN_COLOUR = "#1f4e8c"
_RULE_COLOURS = (
    *(COLOURS[x] for x in (Level.WARNING, Level.WATCH, Level.UNKNOWN)),
    "#6d1414",
    PLAIN_COLOUR,
    "#7b3294",
)
_MARGIN_S = 2 * 3600.0


def performance_diagram(card: Card) -> Figure:
    """Roebber (2009): detection against success, with curves of equal CSI."""
    figure = Figure(figsize=(5.4, 5.8), layout="constrained")
    axes = figure.subplots()
    success, pod = np.meshgrid(*[np.linspace(0.005, 1, 100)] * 2)
    csi = 1 / (1 / success + 1 / pod - 1)
    curves = axes.contour(success, pod, csi, np.arange(1, 10) / 10, colors="#bbb", linewidths=0.7)
    axes.clabel(curves, fmt="CSI %.1f", fontsize=7, colors="#777")
    axes.plot([0, 1], [0, 1], ":", color="#bbb")
    for rule, colour, marker in zip(card.tallies, _RULE_COLOURS, "osDP^v", strict=False):
        days = [day.plain for day in card.by_day(rule)]
        far, found = score_interval(days, "far"), score_interval(days, "pod")
        axes.plot([1 - far.low, 1 - far.high], [found.value] * 2, color=colour, alpha=0.6)
        axes.plot([1 - far.value] * 2, [found.low, found.high], color=colour, alpha=0.6)
        # Hollow, since rules often coincide.
        [mark] = axes.plot(1 - far.value, found.value, marker, color=colour, label=rule)
        mark.set(markersize=9, markeredgewidth=2, fillstyle="none", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 - FAR", ylabel="POD")
    axes.set_title("Performance", pad=10)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def reliability_diagram(card: Card) -> Figure:
    """Each model's probabilities in tenths, and the warning as a forecast of 0 or 1."""
    figure = Figure(figsize=(5.4, 5.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="#bbb")
    for model, parts in card.chances.items():
        chance, outcome, _ = np.vstack(parts).T
        bins = reliability(chance, outcome)
        said, seen = [one.forecast for one in bins], [one.observed for one in bins]
        axes.plot(said, seen, "o-", label=f"{model.partition(':')[0]}, with counts", clip_on=False)
        for one in bins:
            place = (one.forecast, one.observed)
            axes.annotate(f"{one.count:,}", place, (5, -9), textcoords="offset points", size=7)
    rule, colour = WARNING, COLOURS[Level.WARNING]
    table = pooled(day.plain for day in card.by_day(rule))
    unwarned = table.misses / max(table.misses + table.correct_negatives, 1)
    axes.plot(
        [0, 1],
        [unwarned, 1 - table.far],
        "s",
        color=colour,
        label=f"{rule}, off and on",
        clip_on=False,
    )
    axes.set(xlim=(0, 1), ylim=(0, 1), title="Reliability")
    axes.set(xlabel="Forecast probability", ylabel="How often lightning followed")
    figure.legend(loc="outside lower center", frameon=False)
    return figure


def worst_storms(card: Card) -> Sequence[Storm]:
    """The most struck zone of each of the most struck days, in time order."""
    worst = sorted(card.storms.values(), key=lambda storm: storm.strikes)[-MOST_TIMELINES:]
    return sorted(worst, key=lambda storm: storm.day.part)


def timeline(card: Card, storm: Storm) -> Figure:
    figure = Figure(figsize=(11, 2.7), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    within_km = card.truth.within_km
    near = storm.away_km <= within_km
    above.scatter(
        storm.time_s / DAY_S, storm.away_km, s=5, c=np.where(near, "#111", "#aaa"), rasterized=True
    )
    above.axhline(within_km, color=COLOURS[Level.WARNING], linestyle=":")
    above.set(ylim=(0, SHOWN_RADII * within_km), ylabel="Strikes, km")
    above.set_title(f"Zone {storm.zone}, {iso(storm.time_s[near][0])[:10]}", loc="left", size=11)
    bars = [("Fulmen", periods, COLOURS[level]) for level, periods in storm.levels.items()]
    bars += [(k, storm.rules[k], PLAIN_COLOUR) for k in (RING, FIELD) if k in storm.rules]
    rows = list(dict.fromkeys(name for name, _, _ in bars))
    for name, periods, colour in bars:
        starts, ends = periods.T / DAY_S
        below.barh(rows.index(name), ends - starts, left=starts, color=colour)
    below.set_yticks(range(len(rows)), rows)
    shown_s = (storm.time_s[near][[0, -1]] + np.array([-1, 1]) * _MARGIN_S).clip(*storm.day.covered)
    below.set(xlim=shown_s / DAY_S, ylim=(len(rows) - 0.5, -0.5))
    below.xaxis_date()
    below.xaxis.set_major_formatter(
        ConciseDateFormatter(below.xaxis.get_major_locator(), show_offset=False)
    )
    key = [Patch(color=colour, label=level.value) for level, colour in COLOURS.items()]
    above.legend(
        handles=key,
        loc="lower right",
        bbox_to_anchor=(1, 0.98),
        ncols=4,
        frameon=False,
        borderaxespad=0,
    )
    return figure


def trade_off(tuning: Tuning) -> Figure:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, aside in zip(panels, (False, True), strict=True):
        for label, settings, style in (
            ("Tried", tuning.tried, {"color": "#aaa", "s": 14}),
            ("Current", [CURRENT], {"color": PLAIN_COLOUR, "s": 70, "marker": "s"}),
            ("Best", [tuning.choice()], {"color": COLOURS[Level.WARNING], "s": 130, "marker": "*"}),
        ):
            stopped, warned = np.transpose([tuning.point(one, aside=aside) for one in settings])
            axes.scatter(100 * stopped, warned, label=label, **style)
        axes.axhline(tuning.detection, color="#222", linestyle=":", label="Target")
        axes.set(title="Storms kept aside" if aside else "Storms tuned on", ylim=(-0.03, 1.03))
        axes.set(xlabel="Hours stopped in 100", xlim=(0, None))
    panels[0].set_ylabel(f"First strikes warned {tuning.lead_s / 60:g} min ahead")
    panels[0].legend(loc="lower right", frameon=False)
    return figure
