"""The ``value`` of a result in Label Studio, for each type of control."""

from collections.abc import Mapping
from typing import Any

from crowdframe.io.platforms.answers import Answer, Value, answer_of, ranking_of, typed_text
from crowdframe.io.platforms.shapes import NO_LABEL, Other, Shape, number, rotated, shape_of, span

_REGION_KEYS = ("start", "x", "points", "rle", "sequence", "ranges")


def value_answer(value: Mapping[str, Any], beside: Mapping[str, Any]) -> Answer:
    """Read a value. ``beside`` holds the size of its image."""
    if not value.keys().isdisjoint(_REGION_KEYS):
        lists = [v for k, v in value.items() if k.endswith(("labels", "choices", "taxonomy"))]
        labels = _paths(lists[0]) if lists else []
        return [_region(value, beside, str(label)) for label in labels or [NO_LABEL]]
    for key in ("choices", "taxonomy", "rating"):
        if key in value:
            return _paths(value[key])
    for key in ("number", "selected", "datetime"):
        if key in value:
            return [Value(item) for item in answer_of(value[key])]
    if "ranker" in value:  # Each bucket is ranked by itself, and "_" holds what was not placed.
        buckets = value["ranker"]
        return [r for name, ids in buckets.items() if name != "_" for r in ranking_of(ids)]
    return typed_text(value["text"]) if "text" in value else [Other("JSON objects")]


def _paths(chosen: Any) -> Answer:
    choices = chosen if isinstance(chosen, list) else [chosen]
    return answer_of([" / ".join(each) if isinstance(each, list) else each for each in choices])


def _region(value: Mapping[str, Any], beside: Mapping[str, Any], label: str) -> Shape:
    if offsets := value.get("globalOffsets"):  # In HTML, start and end name elements.
        return span(offsets["start"], offsets["end"], label)
    if "startOffset" in value:
        return Other("ranges within paragraphs or HTML elements")
    if "channel" in value or "original_length" in beside or "instant" in value or "ranges" in value:
        return Other("time ranges")
    if "points" in value:
        return Other("polygons")
    if "height" not in value or "x" not in value:
        return shape_of(value, label)
    if not (beside.get("original_width") and beside.get("original_height")):
        return Other("boxes in percent of an image of unknown size")
    size = [number(beside["original_width"]), number(beside["original_height"])] * 2
    keys = ("x", "y", "width", "height")
    sides = [number(value[key]) * pixels / 100 for key, pixels in zip(keys, size, strict=True)]
    return rotated(sides, number(value.get("rotation") or 0), sides[:2], label)
