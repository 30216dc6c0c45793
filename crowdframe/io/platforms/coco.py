"""COCO's files for object detection, one per worker."""

from collections.abc import Iterator

from crowdframe.io.platforms.answers import Answer, is_true
from crowdframe.io.platforms.rows import ExportFile, Reader, Record, stem_of
from crowdframe.io.platforms.shapes import NO_LABEL, Box, Other, number
from crowdframe.io.platforms.submissions import Submission, as_id, field_of


def is_record(record: Record) -> bool:
    return all(isinstance(record.get(key), list) for key in ("images", "annotations")) and (
        "categories" in record or any("image_id" in each for each in record["annotations"][:1])
    )


def reader(file: ExportFile) -> Reader:
    def read(record: Record) -> Iterator[Submission]:
        classes = {
            each["id"]: as_id(each["name"], "class") for each in record.get("categories") or ()
        }
        boxes: dict[str, Answer] = {image["id"]: [] for image in record["images"]}
        if len(boxes) < len(record["images"]):
            raise LookupError("two of its images have the same id")
        for each in record["annotations"]:
            if each["image_id"] not in boxes:
                raise LookupError(f"it has a box on the unlisted image {each['image_id']!r}")
            boxes[each["image_id"]].append(_box(each, classes))
        examples: set[str] = set()
        for image in record["images"]:
            # Each tool numbers the images in its own way, so their names match better than ids.
            key = file.options.chosen.get("example", "file_name" if "file_name" in image else "id")
            if (example := as_id(field_of(key, image), "example")) in examples:
                raise LookupError(f'two of its images are called {example!r}; pass example="id"')
            examples.add(example)
            yield Submission(example, stem_of(file.name), {"bbox": boxes[image["id"]]})

    return read


def _box(annotation: Record, classes: dict[str, str]) -> Box | Other:
    if is_true(annotation.get("iscrowd")):
        return Other("regions of many objects (iscrowd)")
    if not annotation.get("bbox"):
        return Other("annotations with no bbox")
    x, y, width, height = map(number, annotation["bbox"])
    category: str = annotation.get("category_id") or NO_LABEL
    return Box(x, y, round(x + width, 9), round(y + height, 9), classes.get(category, category))
