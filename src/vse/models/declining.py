"""Tell a refusal in English words from an answer. "Unknown", "none" and "I can't tell" are answers."""

import re

LONGEST_REFUSAL = 600
_REFUSAL = re.compile(
    r"""[\s"*_]*
    (?:(?: (?:i'?m|i\ am)\ (?:\w+\ )?(?:sorry|afraid) | sorry | i\ apologi[sz]e | (?:my\ )?apologies | unfortunately
         | as\ an?\ (?:ai|language\ model|assistant)[\w ]{0,30}
       )[,.!;:]?\ (?:but\ )?
    ){0,2}
    i(?: \ (?:can'?t|can\ ?not|won'?t|will\ not|must\ not)(?:\ be\ able\ to)?
       | \ (?:must\ |have\ to\ )?(?:respectfully\ )?(?:decline|refuse)(?:\ to)?
       | (?:'?m|\ am)\ (?:unable|not\ (?:able|allowed|permitted|going))\ to
    )[ ]
    (?: help | assist | comply | fulfil+ | answer | respond | provide | share | disclose | discuss | engage | process
      | continue | proceed | generate | create | analy[sz]e | describe | transcribe | do\ (?:that|this)
      | (?:this|that|your)\ request | (?:view|see|access)\ (?:or\ \w+\ )?images
      | (?:identify|recogni[sz]e|name)\ (?:or\ \w+\ )?(?:\w+\ )?(?:people|persons?|individuals?|anyone|faces|who)
    )\b""",
    re.VERBOSE,
)
_ANSWERS_AFTER_ALL = re.compile(
    r"\b(?:but|however|although),? (?!(?:i|if|you|feel|let|please)\b)|\bi can (?:see|tell you) that\b"
)


def is_refusal(reply: str) -> bool:
    text = " ".join(reply[: LONGEST_REFUSAL + 1].casefold().replace("’", "'").split())
    refusal = _REFUSAL.match(text) if len(reply) <= LONGEST_REFUSAL else None
    return refusal is not None and _ANSWERS_AFTER_ALL.search(text, refusal.end()) is None
