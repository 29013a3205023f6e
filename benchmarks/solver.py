"""The binary solver beside CVXPY with Clarabel on the primal, and alone on a million cells."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import zerorate
from measure import best_of, command, print_table


def random_tables(shape, seed=0):
    """Dependent nodes, whose marginals differ a little between the hypotheses."""
    generator = np.random.default_rng(seed)
    tables = generator.uniform(0.1, 1, (2, *shape))
    tables[1] *= np.exp(sum(np.ix_(*(0.3 * generator.normal(size=size) for size in shape))))
    return tables


def cone_exponent(tables):
    import cvxpy

    shape, cells = tables.shape[1:], tables[0].size
    symbols = np.indices(shape).reshape(len(shape), -1)
    indicators = [sparse.csr_array((np.ones(cells), (own, np.arange(cells)))) for own in symbols]
    marginals = sparse.vstack([rows[:-1] for rows in indicators]) / cells
    # Cells of about 1, in place of 1 / cells, keep Clarabel within its tolerances.
    laws = [cells * table.ravel() / table.sum() for table in tables]
    tilted = [cvxpy.Variable(cells) for _ in laws]
    divergences = [cvxpy.sum(cvxpy.rel_entr(q, law)) for q, law in zip(tilted, laws, strict=True)]
    constraints = [marginals @ (tilted[0] - tilted[1]) == 0, *(cvxpy.sum(q) == cells for q in tilted)]
    return cvxpy.Problem(cvxpy.Minimize(cvxpy.maximum(*divergences)), constraints).solve("CLARABEL") / cells


def our_exponent(tables):
    nodes = [str(axis) for axis in range(tables.ndim - 1)]
    return zerorate.solve_binary(
        *zerorate.TableModel.of({"a": tables[0], "b": tables[1]}, nodes).laws
    ).exponent


def beside_cvxpy(size, nodes):
    tables = random_tables((size,) * nodes)
    ours, exponent = best_of(5, lambda: our_exponent(tables))
    theirs, other = best_of(2, lambda: cone_exponent(tables))
    return (
        f"{size}^{nodes}",
        f"{ours:.4f} s",
        f"{theirs:.2f} s",
        f"{theirs / ours:,.0f}",
        f"{abs(exponent - other):.0e}",
    )


def whole_command(size, nodes):
    with tempfile.TemporaryDirectory() as name:
        for index, table in enumerate(random_tables((size,) * nodes)):
            np.save(Path(name, f"{index}.npy"), table)
        model = f'nodes = {[str(axis) for axis in range(nodes)]}\ntables = {{ a = "0.npy", b = "1.npy" }}'
        Path(name, "study.toml").write_text(f'task = "test"\n[model]\nkind = "table"\n{model}')
        report, seconds, memory, _ = command("limits", name)
    return f"{size}^{nodes}", f"{report['solve_seconds']:.2f} s", f"{seconds:.1f} s", f"{memory:.0f} MB"


if __name__ == "__main__":
    shapes = [(10, 6), (2, 20), (100, 3), (1000, 2)]
    print_table(["cells", "solver", "`zerorate limits`", "peak memory"], (whole_command(*s) for s in shapes))
    heading = ["cells", "zerorate", "CVXPY with Clarabel", "ratio", "difference in exponent"]
    print_table(heading, (beside_cvxpy(*shape) for shape in [(4, 3), (8, 4), (8, 5)]))
