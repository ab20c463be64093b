"""The format that `--claims` chooses: free text of any length, whose units are its claims."""

from collections.abc import Iterator, Sequence

from vse.answers.base.format import AnswerFormat, BadReply, FormatGrading, FormatOption, answer_format
from vse.answers.base.units import AnswerPart, Claim, NoUnits
from vse.answers.long_text.finder import claims_in
from vse.config.groups import SHORT_ANSWER_INSTRUCTION
from vse.records.errors import InputError
from vse.records.evidence import Sample
from vse.records.limits import MAX_CLAIMS
from vse.records.units import claim_name


@answer_format
class LongText(AnswerFormat):
    name = "claims"
    option = FormatOption(
        "claims", "The answer is long text, such as a caption. Check each claim.", is_switch=True, least_max_tokens=512
    )
    grading = FormatGrading("claims", "only labels can grade a claim")
    part_kind = "claim"
    own_method = "claim-check"
    uses_distance_model = False

    @classmethod
    def read_option(cls, given: object) -> bool:
        if given is not True:
            raise InputError("The option claims is True or False.")
        return given

    def closing(self, question: str, user_instruction: str) -> str:
        return "" if user_instruction == SHORT_ANSWER_INSTRUCTION else user_instruction

    def read(self, sample: Sample, prompt: str) -> Sample:
        if (count := len(claims_in(sample.text))) > MAX_CLAIMS:
            raise BadReply(f"it makes {count:,} claims and the limit is {MAX_CLAIMS:,}; check it in pieces")
        return sample

    def claims_in(self, answer: str) -> list[Claim]:
        return list(claims_in(answer))

    def units(self, question: str, answer: Sample | None, replies: Sequence[str]) -> Iterator[AnswerPart]:
        if not (claims := claims_in(answer.text) if answer else ()):
            raise NoUnits("no claim about the image was found in the text. Only English is understood")
        for place, claim in enumerate(claims):
            yield AnswerPart(claim_name(claim.kind, place), question, claim=claim)
