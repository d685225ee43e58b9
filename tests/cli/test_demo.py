from pathlib import Path


def test_the_demo_leaves_what_it_lists_and_its_figures_can_be_repeated(run):
    figures, _, listing = run("demo", "--out", "tour").out.strip().split("\n\n")
    paths = [Path(line.split()[-1]) for line in listing.splitlines()[1:]]
    assert all(path.exists() for path in paths)
    [model] = (path for path in paths if path.suffix == ".npz")
    again = run("evaluate", model, "--pos", "tour/test/pos", "--neg", "tour/test/neg")
    assert again.out.splitlines() == figures.splitlines()[1:]
