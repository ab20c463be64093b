"""`vse analyze`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vse.answers.base.format import formats_by_option
from vse.cli.jobs import SOME_FAILED, ProgressBar, interrupted, warn_of_some
from vse.cli.messages import printable, say, warn
from vse.cli.options import ALL_SETTINGS, DATA_OPTIONS, Cutoff, Grading, Json, Labels, Preset, with_settings
from vse.records.errors import needing_extra

with needing_extra("analysis"):
    from vse.studies.launch import carry_out
    from vse.studies.paper import STUDIES

_NOT_FOR_STUDIES = (
    "method",
    "methods",
    "adaptive",
    "cascade",
    "roles",
    "witness",
    *(name for name, each in formats_by_option().items() if each.part_kind),
)
SETTINGS = [name for name in ALL_SETTINGS if name not in _NOT_FOR_STUDIES]


def _own(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Studies")


@with_settings(SETTINGS, DATA_OPTIONS)
def analyze(
    study: Annotated[str, typer.Argument(help=f"One of {', '.join(STUDIES)}.")],
    data: Annotated[str, typer.Argument(help="What vse run takes, or a run, whose settings and evidence are used.")],
    out: Annotated[Path, typer.Option(help="The folder, new or to resume. Studies in one share their evidence.")],
    limit: Annotated[int | None, typer.Option(help="Only the first so many items.")] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try the failed items again.")] = False,
    as_json: Json = False,
    preset: Preset = None,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    size: Annotated[int | None, _own("purity, locality: so many paraphrases, and as many views. By default 8.")] = None,
    embedder: Annotated[str | None, _own("locality: a local vision-language checkpoint. By default, --model.")] = None,
    vary: Annotated[str | None, _own("sweep: some of views,sigma,perturbation,distance. By default, all.")] = None,
    temperatures: Annotated[str | None, _own("sweep: by default 0.2,0.4,0.6,0.8,1.")] = None,
    view_counts: Annotated[str | None, _own("sweep: by default 5,10,15,20.")] = None,
    sigmas: Annotated[str | None, _own("sweep: by default 20,50,100,200,500.")] = None,
    perturbations: Annotated[str | None, _own("sweep: such as blur,mask=0.3. By default, the paper's.")] = None,
    distances: Annotated[str | None, _own("sweep: by default nli,cosine,bertscore,exact.")] = None,
    **settings: Any,
) -> int:
    # Every option is passed on by its name, which listing them all again would only hide.
    given = {name: value for name, value in locals().items() if value is not None}
    options = {name: given[name] for name in given.keys() - {"study", "data", "out", "as_json", "settings"}}
    try:
        with ProgressBar() as bar:
            analysis = carry_out(study, data, out, options | settings, bar)
    except KeyboardInterrupt:
        return interrupted()
    for message in analysis.warnings:
        warn(message)
    warn_of_some([f"{key}: {error}" for key, error in analysis.failed.items()], "failed items")
    say(f"Wrote {', '.join([f'{study}.json', f'{study}.csv', f'{study}-items.csv', *analysis.figures])} to {out}.")
    print(analysis.model_dump_json() if as_json else printable(analysis.finding))
    return SOME_FAILED if analysis.failed else 0
