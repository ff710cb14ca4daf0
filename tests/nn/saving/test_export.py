import numpy as np
import onnx
import onnxruntime
import pytest

import nn
from nn.activations import ACTIVATIONS
from nn.tables import train

RNG = np.random.default_rng(0)
DAYS = np.datetime64("2020-01-01") + RNG.integers(1000, size=60).astype("timedelta64[D]")
TABLE = {
    "size": np.where(np.arange(60) % 7, RNG.normal(5000, 300, 60), np.nan),
    "prediction": np.array(["Rain", "rain", "sun", "", "snow"] * 12, object),
    "day": DAYS,
    "price": RNG.normal(1e6, 1e5, 60),
    "kind": np.array(["é", "b", "c"] * 20, object),
}
FEED = TABLE | {"day": DAYS.astype(float)}


@pytest.fixture
def exported(tmp_path):
    def run(model, feed, **options):
        nn.to_onnx(model, path := tmp_path / "model.onnx", **options)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        return session.run(None, {column.name: feed[column.name] for column in session.get_inputs()})

    return run


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_agrees_with_onnx_runtime(exported, activation, dtype):
    model = nn.MLP([3, 8, 2], activation, activation, seed=0, dtype=dtype, dropout=0.5)
    for layer in model.layers:
        layer.bias.data = np.linspace(-1, 1, layer.bias.size)
    x = (np.random.default_rng(0).normal(size=(40, 3)) * np.geomspace(0.01, 1000, 40)[:, None]).astype(dtype)
    [output] = exported(model, {"input": x})
    tolerance = 1e-4 if dtype == np.float32 else 1e-6 if activation == "gelu" else 1e-11
    assert output.dtype == dtype
    np.testing.assert_allclose(output, model.predict(x), rtol=tolerance, atol=tolerance)


def test_a_network_without_biases_in_another_type(exported):
    model, x = nn.MLP([2, 3, 1], bias=False, seed=0), np.float32([[1, 2]])
    np.testing.assert_allclose(exported(model, {"input": x}, dtype=np.float32)[0], model.predict(x), atol=1e-6)


def test_a_function_of_the_users_is_refused(tmp_path):
    with pytest.raises(ValueError, match="function of your own"):
        nn.to_onnx(nn.MLP([2, 2, 1], np.sin), tmp_path / "model.onnx")


def test_a_classifier_takes_raw_columns_and_gives_labels(exported):
    model, _ = train(TABLE, "kind", epochs=1)
    labels, probabilities = exported(model, FEED)
    assert labels.tolist() == model.predict(TABLE).tolist()
    np.testing.assert_allclose(probabilities, model.probabilities(TABLE), atol=1e-5)


def test_a_regression_gives_the_targets_units(exported):
    model, _ = train(TABLE, "price", epochs=1)
    np.testing.assert_allclose(exported(model, FEED)[0], model.predict(TABLE), rtol=1e-6)


def test_a_series_takes_windows(exported):
    model, _ = train({"price": TABLE["price"]}, series=5, epochs=1)
    [forecast] = exported(model, {"price": TABLE["price"][None, -5:]})
    np.testing.assert_allclose(forecast, model.forecast({"price": TABLE["price"]}), rtol=1e-6)


def test_an_autoencoder_gives_rows_and_codes(exported):
    model, _ = train(TABLE, autoencoder=1, epochs=1)
    rebuilt, code = exported(model, FEED)
    np.testing.assert_allclose(rebuilt, model.predict(TABLE), rtol=1e-6)
    np.testing.assert_allclose(code, model.compress(TABLE), atol=1e-5)


def test_a_number_that_stands_for_a_blank_is_one_in_the_graph_too(exported):
    table = {"size": np.where(np.arange(60) % 7, TABLE["price"], -999).astype(int), "price": TABLE["price"]}
    model, _ = train(table, "price", missing="-999", epochs=2)
    (found,) = exported(model, {"size": table["size"].astype(float)})
    np.testing.assert_allclose(found, model.predict(table), rtol=1e-5)
