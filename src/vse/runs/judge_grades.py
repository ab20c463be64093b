"""Grade a run with a language model, and keep each grade in the run folder so that it is paid for once."""

from collections.abc import Sequence

from vse.config.models import HELPER
from vse.config.settings import Settings
from vse.core.hashing import digest_of
from vse.core.records import Item
from vse.grading.grades import JUDGE, Grades
from vse.grading.judge import ask_judge, judge_prompt
from vse.models.pool import ModelPool
from vse.models.roles import specs_by_role
from vse.runs.folder import RunFolder
from vse.runs.formats import FORMAT_VERSION, JudgeGrade
from vse.runs.lines import append_line, drop_torn_line, read_lines

GRADES_AT_ONCE = 16


def grade_by_judge(folder: RunFolder, answered: Sequence[tuple[Item, str]], settings: Settings) -> Grades:
    path = folder.path / "verdicts.jsonl"
    known = {each.key: each.correct for _, each in read_lines(path, JudgeGrade) if each} if path.exists() else {}
    prompts = {item.id: judge_prompt(item, answer) for item, answer in answered if item.references}
    keys = {prompt: digest_of(settings.helper_model, prompt) for prompt in prompts.values()}
    due = [prompt for prompt, key in keys.items() if key not in known]
    pool, judge = ModelPool(), specs_by_role(settings, settings.temperature, {})[HELPER]
    for start in range(0, len(due), GRADES_AT_ONCE):
        batch = due[start : start + GRADES_AT_ONCE]
        marks = ask_judge(pool.model(HELPER, judge), batch, settings)
        with folder.locked():
            drop_torn_line(path)
            for prompt, correct in zip(batch, marks, strict=True):
                if correct is not None:
                    known[keys[prompt]] = correct
                    append_line(path, JudgeGrade(format_version=FORMAT_VERSION, key=keys[prompt], correct=correct))
    scores = {item_id: float(known[keys[prompt]]) for item_id, prompt in prompts.items() if keys[prompt] in known}
    return Grades(JUDGE, f"model-labelled by {settings.helper_model}", 1, scores)
