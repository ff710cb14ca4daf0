import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import autodiff as ad
import nn
from nn.storage import ModelFileError

# Its weights and scalings are round numbers, so that its prediction can be worked out on paper.
VERSION_1 = Path(__file__).with_name("version-1.safetensors")
ROW = {"area": [70, None], "view": ["sea", "wall"], "sold": ["1970-01-01"] * 2}


def parts(path=VERSION_1):
    with safetensors.safe_open(path, "numpy") as file:
        return safetensors.numpy.load_file(path), file.metadata()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.safetensors"


@pytest.mark.parametrize(("dtype", "bias"), [(np.float32, True), (np.float64, False)])
def test_a_network_comes_back_bit_for_bit_and_trains_on(path, dtype, bias):
    model = nn.MLP([3, 5, 4, 2], ["gelu", ad.tanh], "softmax", bias, seed=0, dtype=dtype, dropout=0.25)
    model.layers[1].weight.data = np.asfortranarray(model.layers[1].weight.data)
    nn.save(model, path)
    loaded, x = nn.load(path), np.random.default_rng(0).normal(size=(6, 3))
    assert (repr(loaded), loaded.dtype, loaded.dropout) == (repr(model), dtype, 0.25)
    for ours, theirs in zip(loaded.parameters(), model.parameters(), strict=True):
        np.testing.assert_array_equal(ours.data, theirs.data)
    nn.fit(loaded, x, [0, 1] * 3, "cross_entropy", epochs=1)
    assert (loaded.predict(x) != model.predict(x)).any()


def test_a_version_1_file_still_predicts():
    # Inputs (area, area is blank, sea, street, date, sine, cosine) = (1, 0, 1, 0, 0, 0, 1) and (0, 1, 0, 0, 0, 0, 1).
    # The hidden unit weighs them by 1 to 7 and adds 1: 12 and 10. The output is half of that, times 100, plus 1000.
    assert nn.load(VERSION_1).predict(ROW).tolist() == [1600, 1500]


def test_saving_a_loaded_table_model_loses_nothing(path):
    saves = set()
    for _ in range(5):  # the bytes must not vary from save to save
        nn.save(nn.load(VERSION_1), path)
        saves.add(path.read_bytes())
    (tensors, metadata), (old_tensors, old_metadata) = parts(path), parts()
    assert (len(saves), metadata["glassgrad"]) == (1, old_metadata["glassgrad"])
    np.testing.assert_equal(tensors, old_tensors)
    assert nn.load(path).predict(ROW).tolist() == [1600, 1500]


def test_an_interrupted_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (path := tmp_path / "model").write_bytes(VERSION_1.read_bytes())
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        nn.save(nn.MLP([2, 1]), path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (VERSION_1.read_bytes(), ["model"])


def test_code_is_not_saved(path):
    with pytest.raises(ValueError, match="layer 1 is a function of your own"):
        nn.save(nn.MLP([2, 2, 1], lambda x: x * x), path)


def test_foreign_and_newer_files_are_told_apart(path):
    tensors, metadata = parts()
    for other, cause in (None, "another program's"), (metadata | {"format_version": "3"}, "version 3.*Upgrade"):
        path.write_bytes(safetensors.numpy.save(tensors, other))
        with pytest.raises(ModelFileError, match=cause):
            nn.load(path)


def test_a_file_cut_anywhere_is_refused(path):
    whole = VERSION_1.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="cut short"):
            nn.load(path)


@pytest.mark.parametrize(
    "tensor", [np.zeros((2, 1), "f4"), np.zeros((1, 1), "i4"), np.zeros((1, 1)), np.zeros((), "f4"), np.zeros(1, "f4")]
)
@pytest.mark.parametrize("name", ["layers.1.weight", "layers.2.weight"])
def test_tensors_that_make_no_network_are_refused(path, name, tensor):
    tensors, metadata = parts()
    path.write_bytes(safetensors.numpy.save(tensors | {name: tensor}, metadata))
    with pytest.raises(ModelFileError, match="damaged"):
        nn.load(path)


def test_a_network_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("nn.saving.model_files.MAX_WEIGHTS", 5)
    with pytest.raises(ad.LimitError):
        nn.load(VERSION_1)


def assert_usable_or_refused(path, contents):
    path.write_bytes(contents)
    try:
        model = nn.load(path)
        predicted = model.predict(np.zeros((2, 7)) if isinstance(model, nn.MLP) else ROW)
    except ValueError as error:
        assert str(error).endswith(".")  # one of our sentences, not a library's complaint
    else:
        assert len(predicted) == 2


@settings(max_examples=200)
@given(st.integers(0, VERSION_1.stat().st_size - 1), st.integers(0, 255))
def test_fuzzed_bytes(path, place, byte):
    contents = bytearray(VERSION_1.read_bytes())
    contents[place] = byte
    assert_usable_or_refused(path, contents)


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places_in(tree[key])


@pytest.mark.parametrize("junk", [None, True, -1, 10**400, 5e-324, 1e308, np.nan, "", "ab", [], [[]], {}, {"week": 1}])
def test_junk_in_each_place_of_the_description(path, junk):
    tensors, metadata = parts()
    description = json.loads(metadata["glassgrad"])
    for parent, key in list(places_in(description)):
        kept, parent[key] = parent[key], junk
        assert_usable_or_refused(
            path, safetensors.numpy.save(tensors, metadata | {"glassgrad": json.dumps(description)})
        )
        parent[key] = kept


def test_damage_anywhere_is_refused(path):
    nn.save(nn.load(VERSION_1), path)
    whole = path.read_bytes()
    for place in range(len(whole.rstrip()) - 1, 8, -7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(ModelFileError):
            nn.load(path)
    path.write_bytes(whole[:-16] + bytes(16))
    with pytest.raises(ModelFileError, match="checksum"):
        nn.load(path)


class Residual(nn.MLP):
    def __call__(self, x):
        return x + super().__call__(x)


class Doubling(nn.Layer):
    def activate(self, net):
        return 2 * net


class Preset(nn.MLP):
    def __init__(self):
        super().__init__([1, 1], seed=0)


@pytest.mark.parametrize(
    "use",
    [
        nn.save,
        nn.to_onnx,
        lambda model, path: nn.backprop_step(model, [1], [1]),
        lambda model, path: nn.gradient_flow(model, [[1]], [1]),
    ],
)
def test_a_forward_pass_of_ones_own_is_not_taken_for_the_standard_one(use, path):
    with_layer = nn.MLP([1, 1])
    with_layer.layers = [Doubling([[1.0]], None)]
    for model in (Residual([1, 1]), with_layer):
        with pytest.raises(TypeError, match="of its own"):
            use(model, path)
    use(Preset(), path)


def test_a_file_that_could_not_be_loaded_is_not_written(path):
    model = nn.MLP([1, 1, 1])
    model.layers[1] = nn.Layer([[1.0]], None, dtype=np.float32)
    with pytest.raises(ValueError, match="floats of one size"):
        nn.save(model, path)
