"""How often the greedy answer at a lower precision is the one that float32 gives, on 200 A-OKVQA questions."""

import json

import numpy as np

import vse
from benchmarks.common import RESULTS, mean_with_interval, save
from benchmarks.evidence import SUBSETS, read_stored


def plain_answers(dtype: str) -> list[str | None]:
    """Kept on disk, since each list takes minutes."""
    path = RESULTS / "evidence" / f"greedy-{dtype}.json"
    if not path.exists():
        assessor = vse.Assessor(method="avg-prob", dtype=dtype, plain_encoder=True)
        answers = [assessor.ask(item.images[0], item.question).answer for item in SUBSETS["tuning"].items()]
        path.write_text(json.dumps(answers) + "\n", encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def main() -> None:
    exact, plain = (np.array(plain_answers(dtype)) for dtype in ("float32", "bfloat16"))
    stored = read_stored("tuning")
    tuned = np.array([stored[item.id].evidence["answer"].samples[0].text for item in SUBSETS["tuning"].items()])
    agreeing = {"plain bfloat16": (plain == exact) * 1.0, "tuned": (tuned == exact) * 1.0}
    agreeing["tuned minus plain"] = agreeing["tuned"] - agreeing["plain bfloat16"]
    shares = {name: mean_with_interval(each) for name, each in agreeing.items()}
    save("precision_agreement", {"questions": len(exact), **shares})


if __name__ == "__main__":
    main()
