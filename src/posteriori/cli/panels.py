"""How a command's help groups its options, with those of every day first."""

from collections.abc import Iterable

EVERYDAY = "Everyday options"
PANELS = {
    "Labels": "ignore layer group classes unlabelled",
    "The model": "method features scales encoder normalize smooth",
    "Decisions": "priors costs positive false_alarm miss control delta reject novelty",
    "More outputs": "probabilities confidence risk overlay measure zones objects report_names",
    "The look of the result": "merge min_size colours format cog rejected_label novel_label",
    "Reading the input": "bands mask nodata resolution keep_clouds missing check_units",
    "Large jobs": "threads scheduler window_size skip_existing",
}
# What is an extra for most commands is the very point of these.
EVERYDAY_FOR = {
    "calibrate": "positive false_alarm miss novelty",
    "assess": "probabilities positive costs",
    "classify": "confidence overlay",
}


def grouped(command: str, options: Iterable[str]) -> dict[str, list[str]]:
    """Options that would be alone in a panel share the last one."""
    panels: dict[str, list[str]] = {title: [] for title in (EVERYDAY, *PANELS)}
    for name in options:
        homes = (title for title, names in PANELS.items() if name in names.split())
        everyday = name in EVERYDAY_FOR.get(command, "").split()
        panels[EVERYDAY if everyday else next(homes, EVERYDAY)].append(name)
    lone = [names.pop() for title, names in panels.items() if title != EVERYDAY and len(names) == 1]
    return {title: names for title, names in (panels | {"Other options": lone}).items() if names}
