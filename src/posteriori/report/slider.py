"""The stops of the page's slider. Their text is made here, so that the browser cannot round it otherwise."""

from typing import Any

from posteriori.assessment.summarizing import errors_of
from posteriori.report.layout import percent


def slider(result: dict[str, Any], own_rule: str) -> dict[str, Any]:
    """Thresholds from low to high. It starts at the decisions that were assessed, which `own_rule` names."""
    errors = errors_of(result, result["positive"])
    curve = result["classes"][result["positive"]]["curve"]

    def stop(level: str, miss_rate: float, alarm_rate: float, about: str = "") -> dict[str, Any]:
        return {
            "level": level,
            "misses": _rate(miss_rate, errors["positives"], about),
            "alarms": _rate(alarm_rate, errors["others"], about),
            "point": [alarm_rate, 1 - miss_rate],
        }

    own = stop(own_rule, errors["miss_rate"] or 0, errors["false_alarm_rate"] or 0)
    about = "about " if result["sampled"] else ""
    points = zip(curve["threshold"], curve["detection"], curve["false_alarm"], strict=True)
    others = [
        stop(f"from a posterior of {_level(p)}", 1 - found, alarms, about) for p, found, alarms in points
    ]
    stops = sorted([own, *others], key=lambda each: -sum(each["point"]))
    return {"name": errors["positive"], "stops": stops, "start": stops.index(own)}


def _rate(rate: float, cases: int, about: str) -> list[str]:
    return [percent(rate), f"{about}{round(round(rate * cases, 6)):,} of {cases:,}"]


def _level(posterior: float) -> str:
    """Sure models put many thresholds very near to one."""
    return f"{posterior:.3g}" if posterior < 0.999 or posterior == 1 else f"1 − {1 - posterior:.2g}"
