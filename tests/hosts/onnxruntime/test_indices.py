"""An index out of range is an error of the run."""

import numpy
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import on_clatch, on_device, on_host, parse

pytestmark = pytest.mark.smoke

TABLE = numpy.arange(12, dtype="f").reshape(4, 3)


def picking(node, index_type="int64"):
    return parse(f"""g (float[R, C] t, {index_type}[A, B] i) => (float[] y) {{
        picked = {node}(t, i) y = Relu(picked) }}""")


@pytest.mark.parametrize(
    ("node", "index_type", "good", "bad", "named"),
    [
        ("Gather", "int64", [3, -4], [1, 4], "4 is .* length 4"),
        ("Gather", "int64", [3, -4], [-5, 0], "-5 is"),
        ("Gather", "int64", [3, -4], [0, -(2**63)], f"{-(2**63)} is"),
        ("Gather", "int64", [3, -4], [2**32, 0], f"{2**32} is"),
        ("Gather<axis = 1>", "int32", [2, -3], [3, 0], "3 is .* length 3"),
        ("Gather", "int32", [2, -3], [0, -(2**31)], f"{-(2**31)} is"),
        ("GatherElements", "int64", [3, -4, 0], [0, 7, 1], "7 is"),
        ("GatherElements<axis = 1>", "int32", [2, -3], [0, -4], "-4 is"),
        ("GatherND", "int64", [3, -3], [0, 3], "3 is .* length 3"),
        ("GatherND", "int64", [-4, 2], [1, -4], "-4 is .* length 3"),
        ("GatherND", "int64", [3], [4], "4 is .* length 4"),
    ],
)
def test_a_bad_index_is_named(node, index_type, good, bad, named):
    model = picking(node, index_type)
    session = on_clatch(model, device="cpu")
    good, bad = ({"t": TABLE, "i": numpy.array([row], index_type)} for row in (good, bad))
    for _ in range(2):
        with pytest.raises(InvalidArgument, match=f"Clatch: the Gather.*index {named}"):
            session.run(None, bad)
        assert (session.run(None, good)[0] == on_host(model).run(None, good)[0]).all()


def test_an_empty_table_has_no_index():
    session = on_clatch(picking("Gather"), device="cpu")
    with pytest.raises(InvalidArgument, match="length 0"):
        session.run(None, {"t": TABLE[:0], "i": numpy.zeros((1, 1), "i8")})
    assert session.run(None, {"t": TABLE[:0], "i": numpy.zeros((1, 0), "i8")})[0].size == 0


@pytest.mark.parametrize("indices", [[2], [-3], [0, 2]])
def test_an_index_into_a_shape(indices):
    model = parse("""g (float[R, C] t, int64[N] i) => (float[] y) {
        lengths = Shape(t) shape = Gather(lengths, i) y = Expand(t, shape) }""")
    with pytest.raises(InvalidArgument, match=f"index {indices[-1]} is out of range"):
        on_clatch(model, device="cpu").run(None, {"t": TABLE, "i": numpy.array(indices)})


def test_tensors_that_are_bound_to_the_device():
    session = on_clatch(picking("Gather"))
    binding = session.io_binding()
    y = on_device(numpy.zeros((1, 2, 3), "f"))
    binding.bind_ortvalue_output("y", y)
    binding.bind_cpu_input("t", TABLE)

    def run(*indices):
        binding.bind_ortvalue_input("i", on_device(numpy.array([indices])))
        session.run_with_iobinding(binding)

    with pytest.raises(RuntimeError, match="index 4 is out of range"):
        run(1, 4)
    run(1, -1)
    assert (y.numpy() == TABLE[[1, -1]]).all()
