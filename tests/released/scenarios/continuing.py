"""Going on from the stored runs and policies, and other ways to the same run."""

import vse
from tests.released.harness import sent
from tests.released.harness.inputs import QUESTION, RECEIPT_QUESTION
from tests.released.scenarios.runs import GUARANTEE, RUNS, run_command


def stored_policies(sandbox):
    observed = {}
    for name, question in {"answers": QUESTION, "fields": RECEIPT_QUESTION}.items():
        policy = sandbox.unpack(f"policies/{name}.json")
        assessor = vse.Assessor(policy=policy, base_url=sandbox.server.url)
        results = [assessor.ask(f"{number}.ppm", question) for number in range(8)]
        command = f"ask 3.ppm '{question}' --base-url URL --policy {policy}"
        observed[name] = {
            "decisions": [[each.uncertainty, each.p_wrong, each.abstain] for each in results],
            "by field": [
                {path: [field.p_wrong, field.abstain] for path, field in each.fields.items()}
                for each in results
                if each.fields
            ],
            "requests": sent.in_brief(sandbox.take_requests()),
            "printed": sandbox.run(command).as_text(),
            "another setting": sandbox.run(f"{command} --sigma 5").as_text(),
            "another seed": sandbox.run(f"{command} --seed 5").as_text(),
        }
        sandbox.take_requests()
    other_question = "ask 0.ppm 'And this?' --base-url URL --policy policies/fields.json"
    return observed | {"another question": sandbox.run(other_question).as_text()}


def changed_commands(sandbox):
    """Only what is missing is gathered."""
    run = sandbox.unpack("runs/short-text")
    sandbox.model.refuses = None
    changes = ("--sigma 5", "--seed 1 --views 4", "--helper-model other", "--retry-failed", "--methods verbalized")
    observed = {}
    for change in changes:
        observed[change] = sandbox.run(f"{run_command('short-text')} {change}").as_text()
        observed[change]["requests"] = sent.in_brief(sandbox.take_requests())
    return observed | {"scores": {row["id"]: row["scores"] for row in vse.load_run(run).rows()}}


def low_memory(sandbox):
    outcome = sandbox.run(f"run {RUNS['short-text']} --limit 4 --low-memory --out passes")
    requests = sandbox.take_requests()
    models = [body["model"] for body in requests]
    return outcome.as_text() | {
        "requests": sent.in_brief(requests),
        "passes": [model for model, before in zip(models, [None, *models], strict=False) if model != before],
        "scores": [row["scores"] for row in vse.load_run("passes").rows()],
    }


def shards(sandbox):
    observed = {}
    for shard in ("0/2", "1/2"):
        run = vse.run("animals.csv", "shared", shard=shard, limit=6, views=2, **sandbox.options)
        observed[shard] = {item.id: item.result.uncertainty for item in run}
        observed[f"after {shard}"] = {"warnings": run.warnings, "requests": sent.in_brief(sandbox.take_requests())}
    return observed


def evaluation_options(sandbox):
    text, choices = sandbox.unpack("runs/short-text"), sandbox.unpack("runs/choices")
    commands = {
        "by a column": f"eval {text} --by place --baseline se --seed 3",
        "another rule": f"eval {text} --grading vqa --cutoff 0.3",
        "two runs": f"eval {text} {choices}",
        "markdown": f"eval {choices} --format markdown",
        "latex": f"eval {choices} --format latex",
        "another method": f"calibrate {text} {GUARANTEE} --labels animal-labels.csv --method consistency --out p.json",
        "too strict": f"calibrate {text} --max-error 0.05 --out policy.json",
        "no fields": f"export {text} --fields",
    }
    run = vse.load_run(choices)
    return {name: sandbox.run(command).as_text() for name, command in commands.items()} | {
        "from Python": {
            "auroc": run.evaluate().methods["vse"].auroc,
            "threshold": run.calibrate(0.25, confidence=0.5).threshold,
            "settings": run.settings,
        }
    }


SCENARIOS = (stored_policies, changed_commands, low_memory, shards, evaluation_options)
