"""The settings as keyword arguments, for editors and type checkers. A test holds them to the groups' fields."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from vse.config.groups import Distance, Linkage, NliRule, Perturbation, Server

FilePath: TypeAlias = str | os.PathLike[str]
NameOrFunction: TypeAlias = FilePath | Callable[[Any, str, float], Any]


class OtherKeywords(TypedDict, total=False):
    """All but `model`, which `Assessor` takes first."""

    witness: NameOrFunction | Sequence[NameOrFunction] | None
    choices: FilePath | Sequence[str] | None
    schema: FilePath | Mapping[str, Any] | type | None
    claims: bool
    ocr: bool
    policy: Any
    preset: str | None
    # Models.
    revision: str | None
    max_side: int | None
    helper_model: FilePath
    extra_body: Mapping[str, Any]
    roles: Mapping[str, NameOrFunction]
    # The machine and the server.
    base_url: str | None
    server: Server | None
    helper_base_url: str | None
    concurrency: int | None
    timeout: float
    retries: int
    device: str | None
    max_memory: str | None
    dtype: Literal["float32", "bfloat16", "float16"] | None
    plain_encoder: bool
    batch_size: int
    trust_remote_code: bool
    # Sampling.
    views: int
    adaptive: bool
    cascade: bool
    perturbation: Perturbation
    sigma: float
    mask_ratio: float
    feature_noise: float
    regions: FilePath
    temperature: float
    max_tokens: int
    instruction: str | None
    seed: int
    # Scoring.
    method: str
    methods: str | Sequence[str]
    rules: str | Sequence[str] | None
    distance: Distance
    distance_model: FilePath | None
    multilingual: bool
    nli_template: str
    nli_rule: NliRule
    linkage: Linkage
    cut: float | None


class Keywords(OtherKeywords, total=False):
    model: NameOrFunction


class DataKeywords(TypedDict, total=False):
    """How to read a data set."""

    source: str | None
    split: str | None
    images: FilePath | None
    encoding: str | None
    question: str | None
    id_column: str | None
    image_column: str | None
    question_column: str | None
    reference_column: str | None
    choices_column: str | None
    per_page: bool
    sheet: str | None


class RunKeywords(Keywords, DataKeywords, total=False):
    answer_column: str | None
    witness_column: str | Sequence[str] | None
    limit: int | None
    shard: str | None
    retry_failed: bool
    low_memory: bool
    ray: bool
    ray_address: str | None
    workers: int | None
    gpus_per_worker: float | None
