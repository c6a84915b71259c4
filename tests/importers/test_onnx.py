import numpy as np
import pytest

import enmhw
from enmhw import InputError
from tests.importers.support import outputs
from tests.support import DATA, library

onnx = library("onnx")
SAMPLES = DATA / "onnx"
pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")


def check_export(path):
    """Against the outputs that PyTorch, or Stable-Baselines3's `predict`, gave."""
    recorded = np.load(path.with_suffix("").with_suffix(".npz"))
    network = enmhw.import_network(path, input_range=(-3, 3)).network
    found = outputs(network, recorded["inputs"])
    if path.name.startswith("ppo-continuous"):
        found = found.clip(-2, 2)  # `predict` does so, outside the graph
    assert np.abs(found - recorded["outputs"].reshape(found.shape)).max() < 1e-5


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.onnx")), ids=lambda path: path.stem)
def test_stored_exports_of_pytorch(path):
    check_export(path)


@pytest.mark.filterwarnings("ignore")
def test_fresh_exports_of_pytorch(tmp_path):
    library("stable_baselines3")
    from tests.importers.torch_exports import export

    paths = export(tmp_path, seed=1, dynamo_for=["plain", "ppo-discrete"])
    assert len(paths) > 10
    for path in paths:
        check_export(path)


def fitted(steps, target, tmp_path):
    library("skl2onnx")
    from skl2onnx import to_onnx
    from sklearn import linear_model, neural_network, pipeline, preprocessing

    def part(name):
        if name.startswith("MLP"):
            name, _, activation = name.partition(" ")
            options = {"hidden_layer_sizes": (5, 4), "max_iter": 60, "learning_rate_init": 0.05}
            return getattr(neural_network, name)(activation=activation, random_state=0, **options)
        return getattr(preprocessing if name.endswith("Scaler") else linear_model, name)()

    rows = (np.random.default_rng(0).normal(size=(200, 3)) * [1, 20, 0.1] + [0, 300, -1]).astype(np.float32)
    model = pipeline.make_pipeline(*map(part, steps)).fit(rows, target((rows - [0, 300, -1]) / [1, 20, 0.1]))
    (tmp_path / "model.onnx").write_bytes(to_onnx(model, rows[:1]).SerializeToString())
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="a,b,c", comments="")
    return (
        model,
        rows.astype(float),
        enmhw.import_network(tmp_path / "model.onnx", inputs=tmp_path / "rows.csv"),
    )


@pytest.mark.parametrize(
    ("steps", "target"),
    [
        (["StandardScaler", "MLPRegressor relu"], lambda x: x[:, 0] * x[:, 1]),
        (["RobustScaler", "MLPRegressor tanh"], lambda x: np.sin(x[:, :2])),
        (["MinMaxScaler", "MLPRegressor logistic"], lambda x: x[:, 2]),
        (["StandardScaler", "Ridge"], lambda x: x[:, :2]),
        (["StandardScaler", "MLPClassifier relu"], lambda x: (x[:, 0] > x[:, 1]) * 1),
        (["StandardScaler", "MLPClassifier tanh"], lambda x: x > 0),
        (["StandardScaler", "LogisticRegression"], lambda x: (x[:, 0] > 0) * 1),
    ],
)
def test_scikit_learn(steps, target, tmp_path):
    model, rows, imported = fitted(steps, target, tmp_path)
    found = outputs(imported.network, rows)
    assert np.ptp(found) > 0.5
    assert np.abs(found - model.predict(rows).reshape(found.shape)).max() < 1e-5
    assert [port.name for port in imported.network.inputs] == ["a", "b", "c"]
    assert len(imported.network.neurons) <= 9 + 2 * found.shape[1], "scaling takes no neurons"


@pytest.mark.parametrize("last", ["MLPClassifier relu", "LogisticRegression"])
@pytest.mark.parametrize("labels", [["lime", "apple", "fig"], [10, 2, 5]])
def test_class_labels_are_kept(last, labels, tmp_path):
    model, rows, imported = fitted(
        ["StandardScaler", last], lambda x: np.array(labels)[x.argmax(1)], tmp_path
    )
    named = [imported.network.meta["classes"][int(index)] for index in outputs(imported.network, rows)[:, 0]]
    assert named == list(map(str, model.predict(rows)))
    assert 'dropped "output_probability"' in imported.notes[0]


def test_a_policy_takes_its_names_ranges_and_clipping_from_the_task():
    library("gymnasium")
    imported = enmhw.import_network(SAMPLES / "ppo-continuous.dynamo.onnx", "gym:Pendulum-v1")
    network = imported.network
    assert [(port.name, port.value) for port in network.inputs] == [
        ("obs0", (-1, 1)),
        ("obs1", (-1, 1)),
        ("obs2", (-8, 8)),
    ]
    assert (network.task, network.outputs[0].name, network.outputs[0].value) == (
        "gym:Pendulum-v1",
        "action",
        (-2, 2),
    )
    assert 'dropped "linear_4", "sum_1"' in imported.notes[0]
    with pytest.raises(InputError, match="takes 3 inputs, but the task gym:Acrobot-v1 gives 6"):
        enmhw.import_network(SAMPLES / "ppo-continuous.dynamo.onnx", "gym:Acrobot-v1")


def graph(tmp_path, body, result="float[1,2] y"):
    text = f"""<ir_version: 9, opset_import: ["": 18]> net (float[N,3] x) => ({result})
        <float[3,2] w = {{1, -2, 0.5, 3, -1, 0.25}}, float[1] half = {{0.5}}> {{ s = MatMul(x, w) {body} }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


@pytest.mark.parametrize(
    "body",
    [
        "y = HardSigmoid(s)",
        "y = PRelu(s, half)",
        "a = Max(half, s) y = Neg(a)",
        "a = Min(s, half) y = Sub(half, a)",
        "a = Clip(s, , half) y = Clip(a, half)",
        "a = Clip(s, half) y = Identity(a)",
        "a, b = Split<axis=1, num_outputs=2>(s) c = Tanh(a) y = Concat<axis=1>(b, c)",
        "a = Transpose(s) b = Gemm<transA=1, transB=1, alpha=2.0>(a, w) y = MatMul(b, w)",
        "a = Relu(s) y = Add(a, s)",
    ],
)
def test_operators_match_onnx_runtime(body, tmp_path):
    runtime = library("onnxruntime")
    path, rows = graph(tmp_path, body), np.random.default_rng(0).uniform(-1, 1, (50, 1, 3)).astype(np.float32)
    session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    wanted = np.vstack([session.run(None, {"x": row})[0] for row in rows])
    network = enmhw.import_network(path, input_range=(-1, 1)).network
    assert np.abs(outputs(network, rows[:, 0]) - wanted).max() < 1e-5


def test_a_bare_tanh_spans_the_action_of_a_gymnasium_task(tmp_path):
    library("gymnasium")
    path = graph(tmp_path, "a, b = Split<axis=1, num_outputs=2>(s) y = Tanh(a)", "float[1,1] y")
    imported = enmhw.import_network(path, "gym:Pendulum-v1")
    assert outputs(imported.network, [[1, 0, 0]]) == pytest.approx(2 * np.tanh(1))
    assert "stretched" in imported.notes[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Erf(s) b = Sin(a) y = Tanh(b)", "cannot take the operators Erf, Sin$"),
        ("y = Mul(s, s)", "the operator Mul here"),
        ("y = Div(half, s)", "the operator Div here"),
        ("y = Max(s, s)", "the operator Max here"),
        ("y = Softmax(s)", "ends in Softmax.*--argmax"),
        ("a = Softmax(s) y = Relu(a)", "the operator Relu here"),
        ("a = Cast<to=7>(s) y = Cast<to=1>(a)", "Cast here: it rounds"),
        ("y = MatMul(s, w)", "ONNX cannot run the model"),
    ],
)
def test_nothing_is_approximated(body, message, tmp_path):
    with pytest.raises(InputError, match=message):
        enmhw.import_network(graph(tmp_path, body), input_range=(-1, 1))


def test_argmax_and_take(tmp_path):
    path = graph(tmp_path, "y = Softmax(s) z = Relu(s)", "float[1,2] y, float[1,2] z")
    rows = [[1, 0, 0], [0, 1, 0]]
    chosen = enmhw.import_network(path, input_range=(-1, 1), argmax=True).network
    assert outputs(chosen, rows).tolist() == [[0], [1]]
    taken = enmhw.import_network(path, input_range=(-1, 1), take=["z"]).network
    assert outputs(taken, rows).tolist() == [[1, 0], [0.5, 3]]


def test_a_damaged_file_is_refused_or_read_but_never_crashes(tmp_path):
    whole, rng, refusals = (SAMPLES / "ppo-discrete.script.onnx").read_bytes(), np.random.default_rng(0), 0
    for attempt in range(60):
        damaged = bytearray(whole[: rng.integers(len(whole))] if attempt < 10 else whole)
        damaged[rng.integers(len(damaged))] ^= 1 << rng.integers(8)
        (tmp_path / "net.onnx").write_bytes(damaged)
        try:
            enmhw.import_network(tmp_path / "net.onnx", input_range=(-1, 1))
        except enmhw.EnmhwError:
            refusals += 1
    assert refusals > 10


def test_an_output_that_nothing_computes_is_refused(tmp_path):
    model = onnx.load(SAMPLES / "plain.script.onnx")
    model.graph.node[-1].output[0] = "other"
    onnx.save(model, tmp_path / "m.onnx")
    with pytest.raises(InputError, match=r"m\.onnx: "):
        enmhw.import_network(tmp_path / "m.onnx", input_range=(-1, 1))


@pytest.mark.parametrize(("width", "message"), [(10**10, "16,000,000 numbers"), (10**5, "4,096 neurons")])
def test_a_small_file_cannot_ask_for_a_huge_layer(width, message, tmp_path):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
    wide (float[1, 1] x) => (float[1, n] y) <int64[2] shape = {{1, {width}}}> {{
        weights = ConstantOfShape<value = float[1] {{1}}>(shape)
        y = MatMul(x, weights)
    }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    with pytest.raises(InputError, match=message):
        enmhw.import_network(tmp_path / "m.onnx", input_range=(-1, 1))


def test_weights_in_a_file_of_their_own_are_read(tmp_path):
    model = onnx.load(SAMPLES / "plain.script.onnx")
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    whole, apart = (
        enmhw.import_network(path, input_range=(-1, 1)).network
        for path in (SAMPLES / "plain.script.onnx", tmp_path / "m.onnx")
    )
    assert apart == whole
