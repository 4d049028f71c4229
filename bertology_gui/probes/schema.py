"""The stored keys of a probe file's metadata. docs/formats.md describes the format."""

from bertology_gui.formats.schema import Number, Schema


class StoredCurve(Schema):
    """Scores with the bounds of their 95% intervals, one of each for every layer or rank."""

    score: list[Number]
    low: list[Number]
    high: list[Number]


class StoredSchedule(Schema, extra="ignore"):
    """The optimiser settings of one kind of probe."""

    epochs: int
    rate: Number
    weight_decay: Number
    least_steps: int = 0
    most_epochs: int = 40


class StoredProbeSettings(Schema, extra="ignore"):
    """The training settings. Older files lack some of them."""

    distance_rank: int | None = None
    depth_rank: int | None = None
    parser_rank: int | None = None
    hidden_units: int | None = None
    tagger: StoredSchedule | None = None
    mlp: StoredSchedule | None = None
    mix: StoredSchedule | None = None
    structural: StoredSchedule | None = None
    parser: StoredSchedule | None = None
    seed: int


class StoredTrainingCorpus(Schema, extra="ignore"):
    """A corpus that the probes were trained on."""

    title: str
    language: str
    credit: str = ""
    licence: str = ""
    origin: str = ""
    is_sample: bool = False


class StoredProbeMetadata(Schema, extra="ignore"):
    """The JSON under the safetensors metadata key "bertology". `test_scores` is keyed by corpus, then by measure."""

    format_version: int
    model: str
    revision: str
    fingerprint: str
    data: list[StoredTrainingCorpus]
    scripts: list[str] | None = None
    settings: StoredProbeSettings
    classes: dict[str, list[str]]
    best_layers: dict[str, int]
    test_scores: dict[str, dict[str, StoredCurve]]
    licence: str = ""
