"""Small cases whose answers were computed apart from this code."""

from zerorate import TableModel

BINARY = {
    "shared_noise": {
        "weights_h0": [[45, 5], [5, 45]],
        "weights_h1": [[36, 14], [2, 48]],
        "exponent": 0.017448001178821535,
        "s": 0.5200766098893458,
        "h": [[-0.209196996964, 0.964099839654], [-1.096749310832, 0.076547525785]],
        "pooled_exponent": 0.01764119586188928,
        "single_node_exponents": [0.0, 0.007360872902896637],
        "summed_local_ratios_exponent": 0.007360872902896665,
        "local_approximation_at_midpoint": 0.01643835616438357,
        "miss_exponent_at_fixed_false_alarm": 0.06484316478938226,
        "sequential_a": 1.0188244062741443,
        "sequential_b": 0.9765907177481606,
        "exact_errors": {
            20: [0.1961341738651974, 0.20826629544940667],
            200: [0.003923933343458329, 0.004337323359707807],
        },
    },
    "mirror": {
        "weights_h0": [[4, 1], [1, 2]],
        "weights_h1": [[1, 2], [4, 1]],
        "exponent": 0.03226926056878554,
        "s": 0.4999999999999998,
        "h": [[-0.510825623766, -0.510825623766], [0.510825623766, 0.510825623766]],
        "pooled_exponent": 0.15834718382037472,
        "single_node_exponents": [0.03226926056878554, 0.0],
        "summed_local_ratios_exponent": 0.03226926056878554,
        "local_approximation_at_midpoint": 0.03125,
        "miss_exponent_at_fixed_false_alarm": 0.16181925728385488,
        "sequential_a": 0.9999999999999993,
        "sequential_b": 0.9999999999999983,
        "exact_errors": {},
    },
    "three_nodes": {
        "weights_h0": [[[5, 5], [7, 9], [1, 2]], [[8, 9], [3, 3], [8, 4]]],
        "weights_h1": [[[3, 8], [3, 4], [6, 5]], [[1, 1], [8, 7], [8, 5]]],
        "exponent": 0.03286992471511303,
        "s": 0.46907779328033494,
        "h": [
            [
                [-0.610307359377, -0.46939982726],
                [0.17226072376, 0.313168255876],
                [0.716037156966, 0.856944689082],
            ],
            [
                [-0.943204276685, -0.802296744569],
                [-0.160636193549, -0.019728661432],
                [0.383140239657, 0.524047771774],
            ],
        ],
        "pooled_exponent": 0.12623128681669915,
        "single_node_exponents": [0.0007401132136156396, 0.0287372259052896, 3.591309054274544e-05],
        "summed_local_ratios_exponent": 0.03004555617061877,
        "local_approximation_at_midpoint": 0.030604182674806784,
        "miss_exponent_at_fixed_false_alarm": 0.15992100698796025,
        "sequential_a": 0.9583178897389081,
        "sequential_b": 1.0640479155831615,
        "exact_errors": {10: [0.21421595055476336, 0.20943793150258422]},
    },
}

CLASSES = {
    "weights": [
        [
            [[8, 1, 2], [3, 2, 8], [8, 6, 1]],
            [[1, 3, 4], [6, 5, 3], [2, 7, 7]],
            [[1, 2, 5], [4, 8, 5], [4, 4, 6]],
            [[6, 2, 7], [7, 9, 8], [3, 3, 6]],
        ],
        [
            [[6, 7, 8], [3, 9, 1], [1, 9, 9]],
            [[3, 2, 3], [1, 9, 6], [6, 3, 5]],
            [[2, 7, 5], [1, 3, 7], [5, 4, 3]],
            [[1, 6, 6], [5, 9, 9], [2, 6, 6]],
        ],
        [
            [[3, 3, 5], [7, 3, 7], [6, 2, 4]],
            [[8, 8, 6], [1, 7, 3], [8, 9, 4]],
            [[9, 7, 3], [8, 4, 1], [6, 8, 6]],
            [[4, 9, 5], [4, 2, 2], [7, 8, 3]],
        ],
        [
            [[6, 8, 2], [3, 5, 6], [4, 4, 2]],
            [[6, 9, 2], [8, 2, 1], [7, 2, 7]],
            [[3, 6, 9], [9, 5, 2], [3, 8, 6]],
            [[2, 8, 9], [9, 6, 9], [6, 5, 9]],
        ],
    ],
    "priors": [0.4, 0.3, 0.2, 0.1],
    "h_score_pooled": 0.1124505320717977,
    "h_score_unlimited_dims": 0.02869758436763693,
    "h_score_single_nodes": [0.006788548204265405, 0.008368779023886169, 0.012958110399599954],
    "h_score_best_found_by_dims": {1: 0.02343692337205283, 2: 0.02867336023746524},
}


def table_model(*tables, priors=None):
    depth, part = 0, tables[0]
    while hasattr(part, "__len__"):
        depth, part = depth + 1, part[0]
    named = {f"h{index}": table for index, table in enumerate(tables)}
    return TableModel.of(named, [f"n{axis}" for axis in range(depth)], priors)


def binary_model(name, priors=None):
    return table_model(BINARY[name]["weights_h0"], BINARY[name]["weights_h1"], priors=priors)


def classes_model():
    return table_model(*CLASSES["weights"], priors=CLASSES["priors"])


# Of the built-in example `log-linear`.
RISKS = {"center": 300.3984326149271, "types": 3.5668041959759016, "pooled": 1.0132584529718442}
BEST_RISKS_FOUND = {1: 6.884152005857926, 2: 3.5880636302484055, 3: 3.5668041959781194}
