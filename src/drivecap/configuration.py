"""The one loader of the files in conf/. It follows Kedro's conventions, and does not import Kedro.

Every command reads its parameters here, and Kedro does too, so they cannot disagree.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import GrammarParseError, InterpolationResolutionError, OmegaConfBaseException
from omegaconf.resolvers import oc

import drivecap
from drivecap.errors import InputError
from drivecap.sources.yaml_files import check_expansion

BASE_ENV = "base"
DEFAULT_ENV = "local"

_SUFFIXES = (".yml", ".yaml", ".json")
_NO_DEFAULT = object()
# OmegaConf keeps its resolvers for the whole process, which may be someone else's Kedro project. So ours
# have a prefix, and find their values in the configuration that is being resolved.
_KEDRO_RESOLVER = re.compile(r"(?<!\\)((?:\\\\)*\$\{)\s*(globals|runtime_params|packaged_conf|oc\.env)\s*:")
_RESOLVER_VALUES = "_drivecap"


def packaged_conf() -> Path:
    """Return the conf folder: the copy in an installed wheel, or else the checkout's own."""
    package = Path(drivecap.__file__).parent
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def environment(name: str | None, conf: Path) -> str:
    """Return the name of an environment in `conf`, or the absolute path of a user's own folder.

    With no name, the environment is `local` where that folder exists, and `base` otherwise.
    """
    name = name or (DEFAULT_ENV if (conf / DEFAULT_ENV).is_dir() else BASE_ENV)
    if os.path.isdir(conf / name) and not name.startswith("."):  # noqa: PTH112 - it never raises
        return name
    folder = Path(name).expanduser()
    if os.path.isdir(folder) and any(folder.glob("*.y*ml")):  # noqa: PTH112
        return str(folder.resolve())
    known = ", ".join(sorted(each.name for each in conf.glob("*/")))
    raise InputError(f"There is no environment '{name}'; give {known}, or a folder with a parameters.yml.")


def as_overrides(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return plain values, whose keys may be dotted, as nested values in OmegaConf's syntax."""
    overrides: dict[str, Any] = {}
    for name, value in values.items():
        nested = literal(value)
        for key in reversed(name.split(".")):
            nested = {key: nested}
        overrides = _overlaid(overrides, nested)
    return overrides


def _overlaid(below: Any, above: Any) -> Any:
    """Merge nested values as they are. OmegaConf's merge is slower, and would undo some escapes."""
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _overlaid(below.get(key), value) for key, value in above.items()}


def literal(value: Any) -> Any:
    """Return `value` with its text escaped, so that OmegaConf does not read ${x} in it as a reference."""
    if isinstance(value, Mapping):
        return {key: literal(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [literal(each) for each in value]
    if isinstance(value, str | os.PathLike):
        text = re.sub(r"(\\*)\$\{", r"\1\1\\${", os.fspath(value))
        # Three question marks would stand for a missing value.
        return f"\\{text}" if re.fullmatch(r"\\*\?\?\?", text) else text
    if isinstance(value, Real) and not isinstance(value, bool):
        # OmegaConf refuses NumPy's numbers.
        return int(value) if isinstance(value, Integral) else float(value)
    return value


@dataclass(frozen=True)
class Configuration:
    """The files of conf/base, those of one environment over them, and a command's overrides over both.

    `env` is None unless the user chose one. `overrides` is what `as_overrides` returns.
    """

    env: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    conf: Path = field(default_factory=packaged_conf)

    def parameters(self) -> dict[str, Any]:
        """Return the parameters. An environment changes only the values that it names."""
        base, chosen = (_read_folder(folder, "parameters") for folder in self._folders)
        return self._resolved("parameters", base, chosen, self.overrides)

    def globals(self) -> dict[str, Any]:
        """Return the values of globals.yml, to which other files refer as ${globals:NAME}."""
        return self._resolved("globals", self._entries("globals"))

    def credentials(self) -> dict[str, Any]:
        """Return the credentials, which alone may read environment variables, as ${oc.env:NAME}."""
        return self._resolved("credentials", self._entries("credentials"))

    def states(self, name: str) -> bool:
        """Tell whether the overrides, or the files of a chosen environment, set the dotted `name`.

        A group counts as set when anything in it is.
        """
        stated = list(_leaf_names(self.overrides))
        if self.env:
            stated += _leaf_names(_read_folder(self.conf / environment(self.env, self.conf), "parameters"))
        return any(f"{leaf}.".startswith(f"{name}.") or name.startswith(f"{leaf}.") for leaf in stated)

    @cached_property
    def _folders(self) -> tuple[Path, Path | None]:
        env = environment(self.env, self.conf)
        return self.conf / BASE_ENV, None if env == BASE_ENV else self.conf / env

    def _entries(self, topic: str) -> dict[str, Any]:
        """Return the top-level entries, each of which an environment replaces as a whole."""
        base, chosen = (_read_folder(folder, topic) for folder in self._folders)
        return base | chosen

    def _resolved(self, topic: str, *layers: Mapping[str, Any]) -> dict[str, Any]:
        """Merge the layers, resolve their references, and drop the keys that begin with an underscore."""
        known: dict[str, Any] = {"topic": topic}
        if topic != "globals":
            known |= {"globals": literal(self.globals()), "runtime_params": dict(self.overrides)}
        _register_resolvers()
        with _one_sentence(f"The {topic}"):
            merged = OmegaConf.unsafe_merge(*map(_with_our_resolvers, layers), {_RESOLVER_VALUES: known})
            values = _plain(merged, resolve=True)
        return {key: value for key, value in values.items() if not str(key).startswith("_")}


def _read_folder(folder: Path | None, topic: str) -> dict[str, Any]:
    """Merge a folder's files on one topic. Two of them may not set the same key."""
    files = {path: _read_file(path) for path in (_files(folder, topic) if folder else ())}
    set_by: dict[str, Path] = {}
    for path, values in files.items():
        for name in _leaf_names(values) if topic == "parameters" else map(str, values):
            if set_by.setdefault(name, path) != path and not name.startswith("_"):
                raise InputError(f"Both {set_by[name]} and {path} set '{name}'; keep it in one of them.")
    return reduce(_overlaid, files.values(), {})


def _files(folder: Path, topic: str) -> list[Path]:
    """Return the files that Kedro's default patterns choose, without the hidden ones."""
    patterns = ["globals.yml"] if topic == "globals" else [f"**/{topic}*", f"{topic}*/**/*"]
    return sorted(
        path
        for path in {path for pattern in patterns for path in folder.glob(pattern)}
        if path.suffix in _SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _read_file(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    try:
        with _one_sentence(str(path)):
            check_expansion(text, str(path))
            values = OmegaConf.load(io.StringIO(text))
    except OSError:  # OmegaConf's answer to a file that holds one number
        values = OmegaConf.create([])
    if not isinstance(values, DictConfig):
        raise InputError(f"{path} must hold names with values, as in `name: value`.")
    return _plain(values)


def _plain(config: Any, resolve: bool = False) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=resolve))


def _leaf_names(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaf_names(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"


@contextmanager
def _one_sentence(subject: str) -> Iterator[None]:
    """Turn the errors of YAML and OmegaConf into a sentence. It quotes no line, which could hold a key."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{subject} is not valid YAML{line}: {error.problem}.") from error
    except GrammarParseError as error:
        raise InputError(
            f"{subject} cannot be used: '{error.full_key}' has a malformed reference; write \\${{ for ${{."
        ) from error
    except (yaml.YAMLError, OmegaConfBaseException, TypeError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0].rpartition("interpolation: ")[2].strip('."')
        place = f" at '{key}'" if (key := getattr(error, "full_key", None)) else ""
        raise InputError(f"{subject} cannot be used{place}: {reason}.") from error


def _with_our_resolvers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_our_resolvers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_our_resolvers(each) for each in value]
    return _KEDRO_RESOLVER.sub(r"\1drivecap.\2:", value) if isinstance(value, str) else value


def _register_resolvers() -> None:
    resolvers: dict[str, Any] = {
        "globals": partial(_look_up, "globals"),
        "runtime_params": partial(_look_up, "runtime_params"),
        "packaged_conf": lambda: packaged_conf().as_posix(),
        "oc.env": _environment_variable,
    }
    for name, resolver in resolvers.items():
        if not OmegaConf.has_resolver(f"drivecap.{name}"):
            OmegaConf.register_resolver(
                f"drivecap.{name}", resolver, replace=True, annotation_validation="off"
            )


def _look_up(group: str, name: str, default: Any = _NO_DEFAULT, *, _root_: DictConfig) -> Any:
    value = OmegaConf.select(_root_, f"{_RESOLVER_VALUES}.{group}.{name}", default=default)
    if value is _NO_DEFAULT:
        raise InterpolationResolutionError(f"there is no '{name}' in the {group}")
    return value


def _environment_variable(*arguments: Any, _root_: DictConfig) -> str | None:
    # Parameters are logged with every run, so a secret must not reach them.
    if _root_[_RESOLVER_VALUES].topic != "credentials":
        raise InterpolationResolutionError("only credentials may read environment variables")
    return oc.env(*arguments)
