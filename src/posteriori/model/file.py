"""The model file: versioned JSON, at full precision."""

import json
import re
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.atomic import Drafts, PathName
from posteriori.decisions import Rule
from posteriori.densities import Scorer
from posteriori.errors import InputError, near_path
from posteriori.model.classes import Classes
from posteriori.model.domain import Domain
from posteriori.model.features import Feature, Features
from posteriori.model.parts import ModelParts
from posteriori.model.summary import check_summary
from posteriori.spatial import Context

FORMAT = "posteriori-model"
VERSION = 2  # each earlier one is the same without some optional fields
CLASS_KEYS = "id", "name", "color", "prior", "total"
MOST_BYTES = 2**30
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def to_json(model: ModelParts) -> dict[str, Any]:
    classes, features = model.classes, [asdict(feature).items() for feature in model.features]
    each_class = zip(classes.ids, classes.names, classes.colors, model.priors, model.totals, strict=True)
    return {
        "format": FORMAT,
        "version": VERSION,
        "classes": [dict(zip(CLASS_KEYS, row, strict=True)) for row in each_class],
        "text_classes": classes.text,
        "features": [{key: value for key, value in each if value is not None} for each in features],
        "temperature": model.temperature,
        "rule": model.rule.to_json(),
        "context": model.context.to_json(),
        "summary": model.summary,
        "domain": model.domain and model.domain.to_json(),
        "scorer": model.scorer.to_json(),
    }


def from_json[Kind: ModelParts](record: dict[str, Any], kind: type[Kind]) -> Kind:
    ids, names, colors, priors, totals = zip(*map(itemgetter(*CLASS_KEYS), record["classes"]), strict=True)
    return kind(
        Features(Feature(**each) for each in record["features"]),
        Classes(ids, names, colors, bool(record["text_classes"])),
        Scorer.from_json(record["scorer"]),
        np.array(priors),
        np.array(totals),
        float(record["temperature"]),
        check_summary(record["summary"], len(ids), len(record["features"])),
        Rule.from_json(record["rule"]),
        Context(**record["context"]),
        None if record.get("domain") is None else Domain(**record["domain"]),
    )


def save(model: ModelParts, path: PathName, *, overwrite: bool = False) -> None:
    content = (_layout(to_json(model)) + "\n").encode()
    _check_size(len(content), path)
    with Drafts([path], overwrite=overwrite) as drafts:
        drafts[path].write_bytes(content)


def read[Kind: ModelParts](path: PathName, kind: type[Kind]) -> Kind:
    if not Path(path).is_file():
        raise InputError(
            f"There is no model file '{path}'.{near_path(path)} "
            "Check the path, or make one with `posteriori train`."
        )
    with Path(path).open("rb") as file:
        looks_right = b"{" in file.read(16)
    if looks_right:
        _check_size(Path(path).stat().st_size, path)
    try:
        record = _parsed(Path(path).read_bytes()) if looks_right else {}
        if record.get("format") == FORMAT and _version(record) <= VERSION:
            with np.errstate(all="ignore"):
                return from_json(record, kind)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"The model file '{path}' is damaged ({cause}). Restore it, or retrain.") from None
    if record.get("format") != FORMAT:
        raise InputError(f"'{path}' is not a Posteriori model. First give the file that `train` wrote.")
    raise InputError(
        f"'{path}' has model format {record['version']}, which is newer than this release reads ({VERSION}). "
        "Upgrade Posteriori."
    )


def _parsed(content: bytes) -> Any:
    """JSON can spell half of a character, which no output could then hold."""
    record = json.loads(text := content.decode(json.detect_encoding(content)))
    if SURROGATE.search(text) and re.search("[\ud800-\udfff]", json.dumps(record, ensure_ascii=False)):
        raise ValueError("a name has a broken character")
    return record


def _version(record: dict[str, Any]) -> int:
    if type(version := record["version"]) is not int or version < 1:
        raise ValueError("its version is no count")
    return version


def _check_size(size: int, path: PathName) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"The model '{path}' is over the limit of 1 GB. Use fewer features or --method naive."
        )


def _layout(value: Any, indent: str = "") -> str:
    """JSON that people can read: what holds no further structure stays on one line."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not any(isinstance(member, dict | list) for member in members):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    keys = [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    lines = ",\n".join(inner + key + _layout(each, inner) for key, each in zip(keys, members, strict=True))
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{lines}\n{indent}{closing}"
