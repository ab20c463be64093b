"""Sort a folder of images into categories, and list the ones to check first. Try: python label_folder.py"""

import vse

run = vse.run(
    "shelves", "runs/labels", question="What is on the shelf?", choices=["bottles", "books", "cans"], method="vse-plus"
)
labelled = [item for item in run if item.error is None and item.result.uncertainty is not None]
for item in sorted(labelled, key=lambda item: -item.result.uncertainty):
    print(f"{item.result.uncertainty:.2f}  {item.result.answer:8}  {item.id}")
