"""Vision-language models (VLMs), local or on a server. Only loading a local one imports torch."""

from pydantic import SecretStr

from drivecap.models.settings import VlmSettings
from drivecap.models.vlm.interface import Choice, Completion, NoProbabilitiesError, Request, Vlm

__all__ = ["Choice", "Completion", "NoProbabilitiesError", "Request", "Vlm", "load_vlm"]


def load_vlm(settings: VlmSettings, api_key: SecretStr | None = None) -> Vlm:
    """Return the VLM that `settings` name: a client if they give an endpoint, and otherwise a local model."""
    if settings.endpoint.url:
        from drivecap.models.vlm.endpoint import EndpointVlm

        return EndpointVlm(settings.model, settings.endpoint, api_key)
    from drivecap.models.vlm.local import load_local_vlm

    return load_local_vlm(settings)
