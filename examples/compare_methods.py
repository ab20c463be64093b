"""Which score finds the wrong answers? Try: python compare_methods.py. A real comparison takes hundreds of rows."""

import vse

run = vse.run("shelves.csv", "runs/shelves", method="vse", methods="se,vse-plus,sequence-prob")
evaluation = run.evaluate()
print(f"{evaluation.right} right, {evaluation.wrong} wrong")
for name, report in evaluation.methods.items():
    print(f"{name:14} AUROC {report.auroc}, 95% interval {report.ci}, {report.calls:g} calls")
