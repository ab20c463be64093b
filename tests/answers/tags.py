"""A whole answer format in one module: a list of tags, each of which is scored and graded by itself."""

from vse.answers.base.format import AnswerFormat, BadReply, FormatGrading, FormatOption, answer_format
from vse.answers.base.units import AnswerPart, Reading, UnitGrade


@answer_format
class Tags(AnswerFormat):
    name = "tags"
    option = FormatOption("tags", "The answer is a list of tags, and each is scored.", is_switch=True)
    grading = FormatGrading("tags", "each tag that a reference names")
    part_kind = "field"
    uses_distance_model = False

    def instruction(self, question):
        return "Answer with tags, each after a #."

    def read(self, sample, prompt):
        if not _tags_in(sample.text):
            raise BadReply("the reply has no tag")
        return sample

    def units(self, question, answer, replies):
        for place, tag in enumerate(_tags_in(answer.text) if answer else ()):
            there, not_there = Reading(tag, tag), Reading(None, "(not there)")
            readings = {reply: there if tag in _tags_in(reply) else not_there for reply in replies}
            yield AnswerPart.part(f"tags[{place}]", question, readings)

    def grade(self, item, answer):
        tags = _tags_in(answer) if item.references else ()
        return {f"tags[{place}]": UnitGrade(tag in item.references) for place, tag in enumerate(tags)}


def _tags_in(text):
    return [word.removeprefix("#") for word in text.split() if word.startswith("#")]
