"""All parameters as one model, so that a misspelled name anywhere is caught."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.settings import CaptionSettings
from drivecap.config import Settings
from drivecap.configuration import Configuration, as_overrides, packaged_conf
from drivecap.errors import InputError
from drivecap.evaluation.settings import EvaluationSettings
from drivecap.explanation.settings import ExplanationSettings
from drivecap.geolocalization.datasets import read_places
from drivecap.geolocalization.questions import PlaceQuestion, read_questions
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.library.outputs import source_files
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import EncoderSettings, ModelSettings, VlmSettings
from drivecap.parallel import RaySettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.retrieval.settings import MotionSettings, TrainingSettings
from drivecap.searching.index.plan import IndexPlan, IndexSettings
from drivecap.searching.selection import Selection
from drivecap.searching.settings import AppSettings, AskSettings, SearchSettings
from drivecap.sources import RosSettings
from drivecap.sources.sample.writing import SampleSettings

if TYPE_CHECKING:
    from drivecap.library.folder import Library
    from drivecap.searching.engine import Searcher


class Parameters(Settings):
    """Every job's settings, under the names that conf/base gives them."""

    source: str | None = None
    library: str | None = None
    selection: Selection = Selection()
    ray: RaySettings = RaySettings()
    ros: RosSettings = RosSettings()
    sample: SampleSettings = SampleSettings()
    clips: ClipSettings = ClipSettings()
    split: SplitSettings = SplitSettings()
    perception: PerceptionSettings = PerceptionSettings()
    detection: DetectionSettings = DetectionSettings()
    captioning: CaptionSettings = CaptionSettings()
    encoder: EncoderSettings = EncoderSettings()
    finetuning: TrainingSettings = TrainingSettings()
    motion: MotionSettings = MotionSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    explanation: ExplanationSettings = ExplanationSettings()
    geolocalization: GeolocalizationSettings = GeolocalizationSettings()
    models: ModelSettings = ModelSettings()
    index: IndexSettings = IndexSettings()
    search: SearchSettings = SearchSettings()
    ask: AskSettings = AskSettings()
    app: AppSettings = AppSettings()

    def index_plan(self, encoder: str | None = None, stated: Iterable[str] = ()) -> IndexPlan:
        """Gather the settings that indexing follows. `stated` names those that the command asked for."""
        index = self.index.model_copy(update={"encoder": encoder or self.index.encoder})
        self.models.encoder(index.encoder)
        return IndexPlan(
            index,
            self.models,
            self.detection,
            self.clips.camera,
            frozenset(stated),
            self.perception,
            self.clips,
        )

    def query_reader(self) -> VlmSettings | None:
        """Return the model that `search.reader` names, if it names one."""
        return self.models.vlm(self.search.reader) if self.search.reader else None

    def searcher(self, library: "Library", api_key: SecretStr | None) -> "Searcher":
        """Return a library's search engine, with the models that `search` names."""
        from drivecap.models import vlm
        from drivecap.searching.engine import Searcher
        from drivecap.searching.parser.llm import reader
        from drivecap.searching.ranking.second_opinion import SecondOpinion

        model = self.models.vlm(self.search.judge) if self.search.judge else None
        judge = SecondOpinion(library, model.key(), lambda: vlm.load_vlm(model, api_key)) if model else None
        return Searcher(library, self.index.encoder, reader(self.query_reader(), api_key), judge)

    def input_files(self) -> Iterator[Path]:
        """Yield the user's files that the parameters name, which no command may write over."""
        places = self.geolocalization
        names = (
            self.evaluation.labels,
            self.evaluation.references,
            self.captioning.template,
            self.explanation.texts,
            places.questions,
            places.timm.weights,
            places.gallery,
        )
        yield from (Path(name).expanduser() for name in names if name)
        if places.gallery:
            # A gallery that cannot be read is named by the commands that use it.
            with suppress(InputError, OSError):
                gallery = read_places(
                    Path(places.gallery).expanduser(), places.vigor_area, places.university_views
                )
                yield from (*gallery.tiles["path"], *gallery.queries["path"])
        if self.source:
            yield from source_files(self.source)


@dataclass(frozen=True)
class Setup:
    """The parameters, library and API key of one command, which are those that a pipeline run would use."""

    parameters: Parameters
    library: Path
    configuration: Configuration = field(repr=False)

    @classmethod
    def load(cls, env: str | None, values: Mapping[str, Any], library: Path | None) -> "Setup":
        """Read conf/base, then the environment `env`, then `values`, which are nested or have dotted keys."""
        configuration = Configuration(env, as_overrides(values))
        parameters = Parameters.parse(configuration.parameters())
        return cls(parameters, library or library_folder(parameters, configuration.globals()), configuration)

    @cached_property
    def api_key(self) -> SecretStr:
        """The key for the VLM endpoint. It is empty if none is set."""
        entry = self.configuration.credentials().get("vlm_endpoint") or {}
        if not isinstance(entry, Mapping):
            raise InputError("The credentials must give the key as vlm_endpoint.api_key.")
        return SecretStr(str(entry.get("api_key") or "").strip())

    def states(self, name: str) -> bool:
        """Tell whether this command itself asked for a parameter or group, such as `clips.camera`.

        It did if --params, or the files of the given --env, name it or anything in it. What conf/local sets
        without being asked for does not count.
        """
        return self.configuration.states(name)


def library_folder(parameters: Parameters, global_values: Mapping[str, Any]) -> Path:
    """Return the library that the parameters name, or else the one in globals.yml."""
    if not (name := parameters.library or global_values.get("library")):
        raise InputError("globals.yml names no library; give one, as in `library: data`.")
    return Path(str(name))


def place_questions(settings: GeolocalizationSettings) -> list[PlaceQuestion]:
    """Return the questions that describe a place: the user's own, or the packaged ones."""
    packaged = packaged_conf() / "base" / "prompts" / "places.yml"
    return read_questions(Path(settings.questions).expanduser() if settings.questions else packaged)
