"""What FAB's structure prior adds to `deblur`: python benchmarks/prior.py BLURRED.zip [MODELS]

The pack is from `facemend data blur`, of clips that weren't trained on. The deblurrer gets the predicted edges, the
last frame's again, or blank ones. The gain is in dB, in the face's box.
"""

import sys

from facemend import Models
from facemend.models.networks import StructurePredictor
from facemend.train.data.pack import Pack
from facemend.train.evaluate.deblurring import evaluate_deblurring

for edges in ("predicted", "repeated", "blank"):
    models = Models(*sys.argv[2:])
    models.guided = edges != "blank"
    if edges == "repeated":
        models.structure_predictor = StructurePredictor(lambda feed: [feed["newer"]])
    rows = evaluate_deblurring(Pack(sys.argv[1]), models).rows
    print(f"{edges}: " + ", ".join(f"{group} {scores['gain']:.3f}" for group, scores in rows.items()), flush=True)
