"""`vse run`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from vse.cli.jobs import INTERRUPTED, carry_out, warn_of_some
from vse.cli.messages import say, warn
from vse.cli.options import ALL_SETTINGS, DATA_OPTIONS, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.config.groups import HELPER
from vse.records.errors import InputError
from vse.runs.forecast import Forecast
from vse.runs.launch import prepare_run
from vse.sources.defaults import CASCADE, USUAL_METHOD


def _cluster(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Several machines")


@with_settings(ALL_SETTINGS, DATA_OPTIONS)
def run(
    data: Annotated[
        str,
        typer.Argument(
            help="A table, a folder of images and PDFs, a Hugging Face data set, a COCO captions file, or aokvqa, "
            "okvqa, mmvet, vilp or vlms-are-biased."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The run folder, new or to resume.")] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first so many items.")] = None,
    answer_column: Annotated[
        str | None,
        typer.Option(
            help="The column of answers, labels or captions to check. For folders named by class: label.",
            rich_help_panel="Data",
        ),
    ] = None,
    witness_column: Annotated[
        list[str] | None,
        typer.Option(
            help="A column of another system's answers, as a witness; repeat it for more.", rich_help_panel="Data"
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the data, and count requests and tokens.")] = False,
    per_page: Annotated[
        bool, typer.Option("--per-page", help="Make each page of a document an item.", rich_help_panel="Data")
    ] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try the failed items again.")] = False,
    low_memory: Annotated[bool, typer.Option("--low-memory", help="Hold one model at a time, in passes.")] = False,
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    shard: Annotated[str | None, _cluster("I/N: do part I of N, counted from 0.")] = None,
    ray: Annotated[bool, _cluster("Work on Ray, started on this machine unless an address is given.", "--ray")] = False,
    ray_address: Annotated[str | None, _cluster("The address of a running Ray cluster, or 'auto'.")] = None,
    workers: Annotated[
        int | None, _cluster("Processes for a run with no model, or Ray actors. By default, as many as fit.")
    ] = None,
    gpus_per_worker: Annotated[float | None, _cluster("By default 1 if the cluster has GPUs.")] = None,
    **settings: Any,
) -> int:
    if out is None and not dry_run:
        raise InputError("Give a folder for the run with --out.")
    load_plugins(plugins)
    job = prepare_run(
        data,
        out,
        limit=limit,
        answer_column=answer_column,
        witness_column=witness_column,
        per_page=per_page,
        shard=shard,
        retry_failed=retry_failed,
        low_memory=low_memory,
        ray=ray,
        ray_address=ray_address,
        workers=workers,
        gpus_per_worker=gpus_per_worker,
        policy=policy,
        preset=preset,
        **settings,
    )
    if job.runner.has_picked_method and ("method" in settings or job.runner.settings.method != USUAL_METHOD):
        say(f"The method is {job.runner.settings.method}.")
    if job.runner.settings.cascade and job.runner.settings.method != CASCADE:
        warn(f"--cascade saves nothing here: {job.runner.settings.method} needs all of its evidence.")
    for message in job.data.passed_over:
        warn(message)
    warn_of_some(job.data.flaws, "rows that will fail")
    if not dry_run:
        status = carry_out(job, as_json)
        if answer_column and out and not (as_json or shard or status == INTERRUPTED):
            from vse.cli.doubts import show_likely_mistakes

            show_likely_mistakes(out)
        return status
    for note in job.data.notes:
        say(note)
    _show(job.runner.work_needed(job.data), as_json)
    return 0


def _show(needed: Forecast, as_json: bool) -> None:
    helper_calls = needed.calls[HELPER]
    model_calls, requests, tokens_in = (
        needed.calls.total() - helper_calls,
        round(needed.requests),
        round(needed.prompt_tokens),
    )
    if as_json:
        expected = {
            "requests": requests,
            "prompt_tokens": tokens_in,
            "most_completion_tokens": needed.most_completion_tokens,
        }
        print(json.dumps({"items": needed.items, "model_calls": model_calls, "helper_calls": helper_calls, **expected}))
        return
    helper = f" and at most {helper_calls} calls to the helper model" if helper_calls else ""
    print(f"{needed.items} items to do: {model_calls} model calls{helper}.")
    if requests:
        print(
            f"Expect about {requests:,} requests, with roughly {tokens_in:,} tokens in and at most "
            f"{needed.most_completion_tokens:,} out."
        )
