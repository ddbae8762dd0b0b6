"""The parser of --params."""

import json
import re
from typing import Any, cast

from drivecap.errors import InputError

# A comma ends a pair only outside a quoted value and before a key; others belong to a value, such as a list.
_PAIR = re.compile(r"""(?:=\s*"(?:\\.|[^"\\])*"|=\s*'[^']*'|(?!,\s*[\w.-]+\s*=).)+""", re.DOTALL)
_NAME = re.compile(r"[^.\[\]\\]+(\.[^.\[\]\\]+)*")
# YAML would read the id 0042 as octal, 12:30 in base 60, 1_2 as 12, and 12e345 as infinity.
_ID = re.compile(r"0\d+|\d+(:\d+)+|\d+(_\d+)+|\d+[eE]\d{3,}")


def parse_params(text: str | None) -> dict[str, Any]:
    """Return `a.b=1,c=[x,y]` as a nested dict. OmegaConf reads the values, as it does for Kedro's --params.

    An id such as 0042 stays text, and so does a path that holds ${x}.
    """
    import yaml
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    params = OmegaConf.create()
    single_values: set[str] = set()
    for pair in filter(str.strip, _PAIR.findall((text or "").strip().rstrip(","))):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (equals and _NAME.fullmatch(name)):
            raise InputError(f"'{pair.strip()}' in --params must be name=value, as in detection.range_m=30.")
        if group := next((other for other in single_values if name.startswith(f"{other}.")), None):
            raise InputError(f"--params gives '{group}' both a value and parameters of its own.")
        if not value.startswith("{"):
            single_values.add(name)
        dotted = f"{name}={json.dumps(value) if _ID.fullmatch(value) else value}"
        try:
            if "*" in value:
                from drivecap.sources.yaml_files import check_expansion

                check_expansion(value, f"The value of '{name}' in --params")
            params.merge_with(OmegaConf.from_dotlist([dotted]))
        except (yaml.YAMLError, OmegaConfBaseException, TypeError, ValueError) as error:
            raise InputError(f"The value of '{name}' in --params cannot be read: {value}") from error
    return cast(dict[str, Any], OmegaConf.to_container(params, resolve=False))
