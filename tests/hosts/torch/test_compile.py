"""A compiled function runs op by op at its first call, and as a graph from its second."""

import clatch
import pytest
import torch


@pytest.fixture(autouse=True)
def launched(monkeypatch):
    """The number of ops in each graph that is launched."""
    counts, launch = [], clatch.Graph.launch
    monkeypatch.setattr(clatch.Graph, "launch", lambda g: (launch(g), counts.append(g.op_count)))
    torch.compiler.reset()
    return counts


def compiled(function, **options):
    return torch.compile(function, backend="clatch", **options)


def drawn(*shape):
    return torch.randn(*shape).to("clatch")


def test_ops_fuse_and_each_call_has_results_of_its_own(launched):
    def function(x, weight):
        return torch.relu(x @ weight + 1), (x.exp() * 2 - x).T[1:]

    run, calls = compiled(function), [(drawn(9, 8)[at : at + 4], drawn(5, 8).T) for at in range(4)]
    for found, inputs in [(run(*inputs), inputs) for inputs in calls]:
        torch.testing.assert_close(found, function(*inputs))
    assert len(launched) == 3 and launched[0] <= 3


def test_inputs_are_written_in_place(launched):
    run, x = compiled(lambda x, y: x[:, ::2].add_(y).sum()), torch.zeros(2, 4, device="clatch")
    assert [run(x[1:], x.new_ones(2)).item() for _ in range(3)] == [2, 4, 6]
    assert x.tolist() == [[0] * 4, [3, 0, 3, 0]] and len(launched) == 2


def test_counters_on_the_cpu_go_on_counting(launched):
    def function(x, count):
        y = x * count
        count += 1
        return y + count

    run, x, count = compiled(function), torch.ones(2, device="clatch"), torch.tensor(0.0)
    assert [run(x, count)[0].item() for _ in range(4)] == [1, 3, 5, 7] and len(launched) == 3


def test_a_graph_draws_what_its_ops_would(launched):
    def function(x):
        return torch.dropout(x, 0.5, True) + torch.randn_like(x)

    def three_calls(run):
        torch.manual_seed(1)
        return [run(x) for _ in range(3)]

    x = drawn(50)
    torch.testing.assert_close(three_calls(compiled(function)), three_calls(function))
    assert len(launched) == 2


def test_each_length_has_its_graph(launched):
    run = compiled(lambda x: x.cumsum(0)[1:] / len(x), dynamic=True)
    for x in map(drawn, [3, 5, 3, 5, 4]):
        torch.testing.assert_close(run(x), x.cumsum(0)[1:] / len(x))
    assert len(launched) == 2


def test_a_wrong_index_in_a_graph_is_raised(launched):
    run, x = compiled(lambda x, places: x[places] + 1), torch.zeros(3, device="clatch")
    assert [run(x, torch.tensor([at], device="clatch")).item() for at in (0, -3)] == [1, 1]
    with pytest.raises(IndexError):
        run(x, torch.tensor([3], device="clatch")).item()
    assert len(launched) == 2


@pytest.mark.parametrize(
    "function", [lambda x: x[x > 0].sum(), lambda x: x.cpu() * 2, lambda x: x * x.sum().item()]
)
def test_what_reads_the_device_stays_right(function):
    run = compiled(function)
    for x in map(drawn, [6] * 4):
        torch.testing.assert_close(run(x), function(x))
