"""The comparisons of "Inferring M-Best Diverse Labelings in a Single One", on our data.

python benchmarks/reproduce.py DATA [--parts gaps interactive categories] [--plot FILE]
"""

import argparse
from pathlib import Path

import numpy as np
from cases import load_cases
from reproduce_models import explicit_relaxation, instance

from napari_divmbest import Energy, diverse, minimize
from napari_divmbest.energy.measure_names import per_node
from napari_divmbest.energy.measures import Hamming
from napari_divmbest.inference.bounds import trws

GAP_SETTINGS = [(2, 0.45), (2, 0.5), (6, 0.15), (6, 0.25)]
LAMBDAS = 0.0125 * 2.0 ** np.arange(9)
FOLDS = 5
MOST_IN_A_CLIQUE = 6
ACCURACY, IOU = 0, 1
# The paper's names, with the arguments of `diverse`.
METHODS = {
    "DivMBest": ("greedy", None, "hamming"),
    "HB": ("greedy", None, "hamming_ball"),
    "LC": ("greedy", None, "label_cost"),
    "LT": ("greedy", None, "label_transitions"),
    "DivMBest ⊕ HB": ("greedy", None, "0.5*hamming+0.5*hamming_ball"),
    "DivMBest ⊗ HB": ("greedy", None, "hamming,hamming_ball"),
    "HB ⊗ LC ⊗ LT": ("greedy", None, "hamming_ball,label_cost,label_transitions"),
    "DivMBest ⊗ HB ⊗ LC ⊗ LT": (
        "greedy",
        None,
        "hamming,hamming_ball,label_cost,label_transitions",
    ),
    "CE₂": ("clique", 2, "hamming"),
    "CE₃": ("clique", 3, "hamming"),
    "CE": ("clique", None, "hamming"),
    "joint": ("joint", None, "hamming"),
}


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in header, ["---"] * len(header), *rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def gaps(options):
    model = np.load(options.data / "energies" / "voc_2007_000170.npz")
    photos = load_cases(options.data, ["photos"], options.every)
    families = {
        "the paper's model": [Energy.graph(model["unary"], model["edges"], model["weights"])],
        "photos": [instance(case, 200, 2, hold_scribbles=True).energy for case in photos],
    }
    rows = []
    for family, energies in families.items():
        for m, diversity in GAP_SETTINGS:
            values = np.array([objectives(energy, m, diversity) for energy in energies])
            bound, found = values[:, :1], values[:, 1:]
            relative = (found - bound).sum(axis=0) / np.abs(bound).sum()
            proven = np.count_nonzero(found[:, -1] - bound[:, 0] <= 1e-6 * np.abs(bound[:, 0]))
            cells = [f"{gap:z.4f}" for gap in relative]
            rows.append([family, m, diversity, *cells, f"{proven} of {len(energies)}"])
    header = ["LP optimum", "LP rounded", "DivMBest", "CE-TRWS", "CE", "joint", "Bound met"]
    print_table("Table 2: (E - D) / |D|, D being CE-TRWS's bound", ["", "M", "λ", *header], rows)


def objectives(energy, m, diversity):
    """The bound, and then a value for each column of Table 2."""
    relaxed, rounded = explicit_relaxation(energy, m, diversity)
    greedy, clique, joint = (
        diverse(energy, m, diversity, method).objective for method in ("greedy", "clique", "joint")
    )
    passed = trws(energy, m, diversity)
    value = sum(energy.values(rounded)) - diversity * Hamming().value(energy, rounded)
    return passed.bound, relaxed, value, greedy, passed.objective, clique, joint


def sweep(instances, name, m):
    """The best-of-m scores, (instances, lambdas, 2)."""
    method, k, text = METHODS[name]

    def scores(one, diversity):
        measure = per_node(text, len(one.truth))
        return one.best_scores(
            diverse(one.energy, m, diversity, method, k=k, measure=measure).labels
        )

    return np.array([[scores(one, diversity) for diversity in LAMBDAS] for one in instances])


def cross_validated(scores):
    """Each instance's score at the lambda that is best in the other folds."""
    folds = np.arange(len(scores)) % FOLDS
    best = np.array([scores[folds != fold].mean(axis=0).argmax() for fold in folds])
    return scores[np.arange(len(scores)), best]


def compare(title, instances, names, counts):
    """Print one table of cross-validated scores, and return the sweeps behind it."""
    runs = [(name, m) for name in names for m in counts if name != "CE" or m <= MOST_IN_A_CLIQUE]
    sweeps = {run: sweep(instances, *run) for run in runs}

    def cell(name, m, score):
        if (name, m) not in sweeps:
            return "-"
        own = cross_validated(sweeps[name, m][..., score])
        gain = own - cross_validated(sweeps["DivMBest", m][..., score])
        error = gain.std(ddof=1) / np.sqrt(len(gain))
        return f"{own.mean():.2f}" + (f" ± {error:.2f}" if error else "")

    single = np.mean([one.best_scores(minimize(one.energy).labels[None]) for one in instances], 0)
    rows = [["M=1", *(f"{single[score]:.2f}" for score in (ACCURACY, IOU) for _ in counts)]]
    for name in names:
        rows.append([name, *(cell(name, m, score) for score in (ACCURACY, IOU) for m in counts)])
    header = [f"{score}, M={m}" for score in ("Accuracy", "IoU") for m in counts]
    print_table(f"{title} (± is the standard error of the gain over DivMBest)", ["", *header], rows)
    return sweeps


def interactive(options):
    photos = load_cases(options.data, ["photos"], options.every)
    instances = [instance(case, 3000, 2, hold_scribbles=True) for case in photos]
    names = ["DivMBest", "HB", "DivMBest ⊕ HB", "DivMBest ⊗ HB", "CE", "joint"]
    sweeps = compare("Table 3: photos", instances, names, (2, 6))
    if options.plot:
        plot(sweeps, options.plot)
    rows = []
    for diversity in 0.05, 0.15, 0.25:
        pairs = [at_equal_diversity(one.energy, 6, diversity) for one in instances]
        joint, greedy = np.array([pair for pair in pairs if pair]).T
        lower, higher = (np.count_nonzero(sign * (greedy - joint) > 1e-6) for sign in (1, -1))
        saving = f"{100 * (1 - joint.sum() / greedy.sum()):z.1f}%"
        rows.append([diversity, f"{len(joint)} of {len(pairs)}", lower, higher, saving])
    header = ["λ", "Matched", "Joint lower", "Joint higher", "Energy saved"]
    print_table("Total energy at equal diversity, M=6", header, rows)


def at_equal_diversity(energy, m, diversity):
    """The total energies of joint and of greedy labelings up to 2% less diverse, if any are."""
    joint = diverse(energy, m, diversity)
    wanted, low, high, match = Hamming().value(energy, joint.labels), 0, 8 * diversity, None
    for _ in range(14):
        greedy = diverse(energy, m, middle := (low + high) / 2, "greedy")
        reached = Hamming().value(energy, greedy.labels)
        low, high = (middle, high) if reached <= wanted else (low, middle)
        if 0.98 * wanted <= reached <= wanted:
            match = joint.energies.sum(), greedy.energies.sum()
    return match


def categories(options):
    scenes = load_cases(options.data, ["scenes"], options.every)
    instances = [instance(case, 600, 1, hold_scribbles=False) for case in scenes]
    compare("Table 4: scenes", instances, METHODS, (5, 15))


def plot(sweeps, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, colour in ("CE", "#0072b2"), ("DivMBest", "#d55e00"):
        for m, style in (6, "o-"), (2, "s--"):
            accuracy = sweeps[name, m][..., ACCURACY].mean(axis=0)
            axes.semilogx(LAMBDAS, accuracy, style, color=colour, label=f"{name}, M={m}")
    axes.set(xlabel="λ", ylabel="Pixel accuracy of the best of M (%)")
    axes.set_xticks(LAMBDAS, [f"{diversity:g}" for diversity in LAMBDAS])
    axes.minorticks_off()
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gaps, interactive, categories)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--every", type=int, default=1, help="use every Nth case")
    parser.add_argument("--plot", type=Path, help="where to save Figure 4")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
