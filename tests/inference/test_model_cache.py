import numpy as np
import onnx
import platformdirs
import pytest

from kinevox.core.errors import KinevoxError
from kinevox.inference import model_cache, runtime
from kinevox.inference.runtime import Network


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "compiled"


@pytest.fixture
def network(tmp_path):
    """Writes a network that adds a number, always under the same name."""

    def write(number):
        make = onnx.helper
        x, y = (make.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 2]) for n in "xy")
        term = onnx.numpy_helper.from_array(np.float32([number]), "term")
        graph = make.make_graph([make.make_node("Add", ["x", "term"], ["y"])], "", [x], [y], [term])
        onnx.save(
            make.make_model(graph, opset_imports=[make.make_opsetid("", 17)]), tmp_path / "a.onnx"
        )
        return tmp_path / "a.onnx"

    return write


def in_a_new_run(path):
    runtime._pool.cache_clear()
    return Network(path).run(np.array([1, 2]))[0].tolist()


def test_a_network_is_compiled_once_until_its_file_changes(cache, network):
    path = network(1)
    assert in_a_new_run(path) == [2, 3]
    (kept,) = cache.iterdir()
    written = kept.stat().st_ino
    assert in_a_new_run(path) == [2, 3]
    assert kept.stat().st_ino == written
    assert in_a_new_run(network(5)) == [6, 7]
    path.unlink()
    with pytest.raises(KinevoxError, match="not a readable network"):
        in_a_new_run(path)


def test_a_compilation_is_reused_only_with_the_constants_that_it_holds(cache, tmp_path):
    make, path = onnx.helper, tmp_path / "a.onnx"
    x, c, y = (make.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 2]) for n in "xcy")
    graph = make.make_graph([make.make_node("Add", ["x", "c"], ["y"])], "", [x, c], [y])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 17)]), path)
    for term in (10, 20, 10):
        network = Network(path, constants=lambda term=term: [np.float32([term, term])])
        assert network.run(np.array([1, 2]))[0].tolist() == [term + 1, term + 2]
    assert len(list(cache.iterdir())) == 2


def test_constants_are_not_asked_for_by_a_network_that_takes_none(cache, network):
    assert Network(network(1), constants=pytest.fail).run(np.array([1, 2]))[0].tolist() == [2, 3]


@pytest.mark.parametrize("corrupt", [lambda b: b"", lambda b: b[:-9], lambda b: b[:50] + b[:49:-1]])
def test_a_corrupt_compilation_is_made_again(cache, network, corrupt):
    in_a_new_run(path := network(1))
    (kept,) = cache.iterdir()
    kept.write_bytes(corrupt(kept.read_bytes()))
    assert in_a_new_run(path) == [2, 3]
    assert model_cache.load(kept.name)


def test_a_cache_that_cannot_be_written_is_done_without(cache, network):
    cache.parent.write_text("a file in the way")
    assert in_a_new_run(network(1)) == [2, 3]


def test_the_cache_does_not_grow_for_ever(cache):
    for number in range(50):
        model_cache.store(str(number), b"blob")
    assert len(list(cache.iterdir())) == 32


def test_a_compilation_in_another_precision_is_not_reused(cache, network, monkeypatch):
    path = network(1)
    with monkeypatch.context() as patch:
        patch.setitem(runtime._CONFIG, "INFERENCE_PRECISION_HINT", "f16")
        in_a_new_run(path)
    in_a_new_run(path)
    assert len(list(cache.iterdir())) == 2


def test_networks_compute_in_float32_whatever_the_cpu_prefers(cache, tmp_path, monkeypatch):
    core = runtime.openvino().Core()
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "bf16"})  # some CPUs' default
    monkeypatch.setattr(runtime, "_core", lambda: core)
    random, make = np.random.default_rng(0), onnx.helper
    sample, matrix = random.random(64, np.float32), random.random((64, 64), np.float32)
    x, y = (make.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 64]) for n in "xy")
    node, term = (
        make.make_node("MatMul", ["x", "m"], ["y"]),
        onnx.numpy_helper.from_array(matrix, "m"),
    )
    graph = make.make_graph([node], "", [x], [y], [term])
    onnx.save(
        make.make_model(graph, opset_imports=[make.make_opsetid("", 17)]), tmp_path / "a.onnx"
    )
    network = Network(tmp_path / "a.onnx")
    np.testing.assert_allclose(network.run(sample)[0], sample @ matrix, rtol=1e-5)
    compiled_model = network._pool.idle[0]._request.get_compiled_model()
    assert compiled_model.get_property("INFERENCE_PRECISION_HINT") == runtime.openvino().Type.f32
