"""The one reader of the YAML files that users hand in."""

from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from drivecap.errors import InputError
from drivecap.sources.tabular.delimited import read_text

_MOST_BYTES = 100_000
_DEEPEST = 200


class _UniqueKeys(yaml.constructor.BaseConstructor):
    """A refusal of a key that is given twice, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for name, count in Counter(str(key.value).strip().lower() for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"'{name}' is given twice")
        return super().construct_mapping(node, deep)


class _TextLoader(_UniqueKeys, yaml.BaseLoader):
    pass


class _TypedLoader(_UniqueKeys, yaml.SafeLoader):
    pass


def read_yaml(path: Path, as_text: bool = False) -> Any:
    """Return the values of a YAML or JSON file. With `as_text`, one such as `no` or `12` stays text."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path.name} is larger than {_MOST_BYTES // 1000} kB.")
    text = read_text(path).expandtabs(2)
    try:
        check_expansion(text, path.name)
        return yaml.load(text, _TextLoader if as_text else _TypedLoader)
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error


def check_expansion(text: str, name: str) -> None:
    """Refuse YAML that is nested very deeply, or whose references stand for far more than its own text.

    A few lines of references can stand for millions of values, so this counts them and builds none.
    """
    most = len(text) + _MOST_BYTES
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            sizes[event.anchor] = most  # A reference from inside it has no end.
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            sizes[anchor] = size - size_before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        if size > most:
            raise InputError(f"{name} repeats too much through references such as *name.")
        if len(opened) > _DEEPEST:
            raise InputError(f"{name} is nested too deeply.")
