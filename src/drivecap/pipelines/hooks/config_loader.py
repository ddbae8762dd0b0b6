"""Kedro's configuration loader, which hands the parameters, globals and credentials to drivecap's own."""

import warnings
from pathlib import Path
from typing import Any

import yaml
from kedro.config import OmegaConfigLoader

from drivecap.configuration import BASE_ENV, Configuration, as_overrides, environment
from drivecap.errors import InputError

# Kedro sets this off in its own dependency; a user can do nothing about it.
warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")


class ConfigLoader(OmegaConfigLoader):
    """Kedro's loader, with the parameters that every drivecap command gets.

    Kedro reads the catalog and mlflow.yml. It does not serve for the parameters, which the Python API reads
    too: it replaces the OmegaConf resolvers of the whole process, and resolves each environment by itself.
    """

    def __init__(
        self,
        conf_source: str | Path,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        env = environment(env, Path(conf_source))
        super().__init__(conf_source, env, as_overrides(runtime_params or {}), base_env=BASE_ENV, **options)

    def configuration(self) -> Configuration:
        """Return the files and overrides. Kedro names the default environment too, which nobody chose."""
        conf = Path(self.conf_source)
        return Configuration(
            None if self.env == environment(None, conf) else self.env, self.runtime_params, conf
        )

    def __getitem__(self, key: str) -> dict[str, Any]:
        # A hook may have set the key, and its value then stands.
        if key in ("parameters", "globals", "credentials") and key not in self:
            return getattr(self.configuration(), key)()
        try:
            return super().__getitem__(key)
        except yaml.YAMLError as error:
            reason = " ".join(str(error).split()).rstrip(".")
            raise InputError(f"The {key} files cannot be read: {reason}.") from error
