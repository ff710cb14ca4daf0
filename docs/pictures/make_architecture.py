"""Draw the diagram of the architecture, beside this file."""

from pathlib import Path

import autodiff as ad

PARTS = {
    "commands": ("the commands", "autodiff, mlp", "#F1F3F5"),
    "nn": ("nn", "layers, losses, fit, worked solutions, tables", "#E3F4EA"),
    "explaining": ("explaining", "explain, steps, formula", "#FFF4DC"),
    "drawing": ("drawing", "draw, the explorer", "#FFF4DC"),
    "checking": ("checking, testing", "gradcheck", "#FFF4DC"),
    "compiler": ("compiler", "jit, to_source, Loop", "#FFF4DC"),
    "transforms": ("transforms", "grad, jvp, vmap, jacobian", "#DFEEF8"),
    "guards": ("guards", "what a replayed function can reach", "#DFEEF8"),
    "engine": ("engine", "Value, Tensor, nodes, the sweep", "#DFEEF8"),
    "ops": ("ops", "each rule, written once", "#DFEEF8"),
}
READERS = ["explaining", "drawing", "checking", "compiler"]
IMPORTS = [("commands", "nn"), *(("nn", r) for r in ("explaining", "drawing", "compiler"))]
IMPORTS += [("commands", "checking"), *((reader, "transforms") for reader in READERS)]
IMPORTS += [("transforms", "guards"), ("guards", "engine")]

picture = ad.Picture(
    graph_attr={"bgcolor": "white", "ranksep": "0.3", "pad": "0.2"},
    node_attr={"shape": "box", "style": "rounded,filled", "fontname": "Helvetica", "fontsize": "11"},
    edge_attr={"color": "#6B7280", "arrowsize": "0.7"},
)
for key, (name, job, colour) in PARTS.items():
    picture.node(key, f"<<b>{name}</b><br/>{job}>", fillcolor=colour)
picture.edges(IMPORTS)
picture.edge("engine", "ops", dir="both")  # the operations are declared with the engine's primitives
picture.write(Path(__file__).resolve().parent / "architecture.svg")
