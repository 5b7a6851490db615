from tests.exercises.corpus.answer import edit, edits, right, wrong

CIRCUIT = """
def induction_circuit(V):
    TOKEN, SCRATCH, OUTPUT, POSITION = (np.eye(5 * V)[:, b] for b in stream_blocks(V))
    gain = 200
    first = [
        gain * POSITION @ POSITION.T,
        POSITION @ np.eye(2 * V, k=1) @ POSITION.T,
        np.eye(5 * V),
        TOKEN @ SCRATCH.T,
    ]
    second = [gain * TOKEN @ SCRATCH.T, SCRATCH @ SCRATCH.T, TOKEN @ OUTPUT.T, np.eye(5 * V)]
    return [first, second]
"""

ANSWERS = [
    right("a circuit that shifts its keys", induction_circuit=CIRCUIT),
    right(
        "a soft circuit with a faint output",
        induction_circuit=edit(CIRCUIT, "200", "40", "TOKEN @ OUTPUT.T", "TOKEN @ OUTPUT.T / 1000"),
    ),
    right(
        "a circuit with positions on a circle, and a code of its own in scratch",
        induction_circuit="""
        def induction_circuit(V):
            b, m = stream_blocks(V), np.zeros((2, 4, 5 * V, 5 * V))
            for which, shift in enumerate((1, 0)):
                angles = (np.arange(2 * V) - shift) * np.pi / V
                m[0, which, b.position, :2] = 100 * np.c_[np.cos(angles), np.sin(angles)]
            code = np.linalg.qr(np.random.default_rng(V).normal(size=(V, V)))[0]
            m[0, 2, b.token, :V], m[0, 3, :V, b.scratch] = code, np.eye(V)
            m[1, 0, b.token, :V], m[1, 1, b.scratch, :V] = 300 * code, np.eye(V)
            m[1, 2, b.token, -V:] = m[1, 3, -V:, b.output] = np.eye(V)
            return m
        """,
    ),
    right(
        "a circuit that looks up the copy's position, and then the place after it",
        induction_circuit="""
        def induction_circuit(V):
            TOKEN, SCRATCH, OUTPUT, POSITION = (np.eye(5 * V)[:, b] for b in stream_blocks(V))
            I, ones, at = np.eye(5 * V), TOKEN.sum(1), np.arange(2 * V)
            earliest = 5000 * TOKEN @ TOKEN.T - 150 * np.outer(ones, POSITION @ at)
            pointer = POSITION[:, :V] @ SCRATCH.T
            after = 200 * SCRATCH @ POSITION[:, 1 : V + 1].T
            return np.array([[earliest, I, pointer, I], [after, I, TOKEN @ OUTPUT.T, I]])
        """,
    ),
    *edits(
        "induction_circuit",
        CIRCUIT,
        ("shifted the wrong way", "circuit_no_previous", "k=1", "k=-1"),
        ("no gain", "circuit_soft", "200", "1"),
        (
            "nothing written",
            "circuit_not_written",
            "        TOKEN @ SCRATCH.T",
            "        SCRATCH @ TOKEN.T",
        ),
        ("keys read the token", "circuit_same_token", "SCRATCH @ SCRATCH.T", "TOKEN @ SCRATCH.T"),
        ("keys land elsewhere", "circuit_no_match", "SCRATCH @ SCRATCH.T", "SCRATCH @ TOKEN.T"),
        ("values read scratch", "circuit_not_predicted", "TOKEN @ OUTPUT.T", "SCRATCH @ OUTPUT.T"),
        (
            "three back",
            "circuit_fixed_distance",
            "gain * TOKEN @ SCRATCH.T, SCRATCH @ SCRATCH.T",
            "first[0], POSITION @ np.eye(2 * V, k=2) @ POSITION.T",
        ),
        ("V fixed", "wrong_shape", "    TOKEN, S", "    V = 8\n    TOKEN, S"),
    ),
    wrong(
        "induction_circuit: random weights",
        "circuit_no_previous",
        induction_circuit="""
        def induction_circuit(V):
            return np.random.default_rng(0).normal(size=(2, 4, 5 * V, 5 * V))
        """,
    ),
]
