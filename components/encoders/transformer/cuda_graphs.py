"""An encoder's forward and backward pass as CUDA graphs.

A fast GPU finishes a small batch several times sooner than Python can launch its kernels. A graph
is launched once, but has fixed shapes, so each batch is filled up to one of a few sizes.
"""

import math
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from components.encoders.transformer.attention import Edges
from pipeline.contracts.packing import Packing

_FEWEST_TOKENS = 256


class Shape(NamedTuple):
    """What a graph has room for."""

    tokens: int
    sequences: int


def fill_up(lengths: Sequence[int], longest: int) -> tuple[Shape, np.ndarray]:
    """The shape for a batch, and its sequences' edges: then come fillers, then empty ones."""
    real = sum(lengths)
    step = max(_FEWEST_TOKENS, 1 << max(0, real.bit_length() - 4))  # at most an eighth more
    tokens = math.ceil(real / step) * step
    sequences = 1 << (len(lengths) + math.ceil(step / longest)).bit_length()
    edges = np.cumsum([0, *lengths, *[longest] * (sequences - len(lengths))])
    return Shape(tokens, sequences), edges.clip(max=tokens).astype(np.int32)


class GraphedEncoder:
    """Runs `body` for training. Its graphs share their memory, so one pass is open at a time."""

    def __init__(self, body: nn.Module, size: int, longest: int) -> None:
        self._body, self._size, self._longest = body, size, longest
        self._weights = dict(body.named_parameters())
        self._graphs: dict[Shape, _Graphs] = {}
        self._shared: _Shared | None = None
        self._open: weakref.ref[Any] | None = None

    @property
    def is_ready(self) -> bool:
        """Whether it has weights to train, and no earlier pass still waits for its backward."""
        earlier = self._open() if self._open else None
        is_waiting = earlier is not None and earlier.graphs is not None
        return not is_waiting and any(weight.requires_grad for weight in self._weights.values())

    def __call__(self, inputs: dict[str, Tensor], packing: Packing) -> Tensor:
        """[tokens, size], as the body itself would give."""
        shape, values = fill_up(packing.lengths, self._longest)
        edges, tokens = Edges(packing.tensor(values), self._longest), sum(packing.lengths)
        with torch.cuda.device(packing.device):  # a graph records only the current GPU's work
            graphs = self._graphs_for(shape, inputs, edges)
            graphs.edges.values.copy_(edges.values)
            for name, ids in inputs.items():
                graphs.inputs[name][0, :tokens] = ids
            vectors: Tensor = _Replay.apply(graphs, tokens, *graphs.shared.trained.values())
        self._open = weakref.ref(vectors.grad_fn)
        return vectors

    def _graphs_for(self, shape: Shape, inputs: dict[str, Tensor], edges: Edges) -> "_Graphs":
        trained = {name: w for name, w in self._weights.items() if w.requires_grad}
        if self._shared is None or not self._shared.suits(trained, shape):
            self._graphs, self._shared = {}, None
            self._shared = _Shared(trained, shape.tokens, self._size)
        if shape not in self._graphs:
            blank = {name: ids.new_zeros(1, shape.tokens) for name, ids in inputs.items()}
            graphs = _Graphs(self._body, blank, edges, self._shared)
            graphs.capture(warm_up=not self._graphs)
            self._graphs[shape] = graphs
        return self._graphs[shape]


class _Shared:
    """The memory of the graphs for one set of trained weights."""

    def __init__(self, trained: dict[str, nn.Parameter], tokens: int, size: int) -> None:
        self.trained, self._key = trained, self._key_of(trained)
        self.sizes = [weight.numel() for weight in trained.values()]
        self.gradients = torch.empty(sum(self.sizes), device="cuda")
        # A forward pass leaves its output here, and the backward pass finds its gradient here.
        self.vectors = torch.zeros(tokens, size, device="cuda")
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def suits(self, trained: dict[str, nn.Parameter], shape: Shape) -> bool:
        """A smaller graph fits into the pool of the first one. A larger one would double it."""
        return shape.tokens <= len(self.vectors) and self._key_of(trained) == self._key

    @staticmethod
    def _key_of(trained: dict[str, nn.Parameter]) -> tuple[object, ...]:
        return torch.get_autocast_dtype("cuda"), *(w.data_ptr() for w in trained.values())


class _Graphs:
    """The two passes at one shape, with the inputs that they read."""

    def __init__(self, body: nn.Module, inputs: dict[str, Tensor], edges: Edges, shared: _Shared):
        self._body, self.inputs, self.edges, self.shared = body, inputs, edges, shared
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()

    def capture(self, warm_up: bool) -> None:
        """The libraries set themselves up on their first use, which a graph can't record."""
        shared = self.shared
        # Aliases, so that the capture touches nothing that autograd keeps for the real weights.
        aliases = {name: w.detach().requires_grad_() for name, w in shared.trained.items()}
        # A step's dropout must not depend on whether its shape is new, or resuming would change it.
        with torch.random.fork_rng([torch.cuda.current_device()]):
            if warm_up:
                torch.cuda.synchronize()
                with torch.cuda.stream(shared.stream):
                    self._backward(self._forward(aliases), aliases)
            with _workspaces_in_the_pool():
                with torch.cuda.graph(self.forward, shared.pool, shared.stream, "thread_local"):
                    vectors = self._forward(aliases)
                with torch.cuda.graph(self.backward, shared.pool, shared.stream, "thread_local"):
                    self._backward(vectors, aliases)

    def _forward(self, weights: dict[str, Tensor]) -> Tensor:
        arguments = {**self.inputs, "packing": self.edges}
        with torch.autocast("cuda", cache_enabled=False):  # a cached cast would go stale
            output = torch.func.functional_call(self._body, weights, (), arguments)
        vectors: Tensor = output.last_hidden_state.squeeze(0)
        self.shared.vectors[: len(vectors)] = vectors.detach()
        return vectors

    def _backward(self, vectors: Tensor, weights: dict[str, Tensor]) -> None:
        with torch.autocast("cuda", enabled=False):
            given = self.shared.vectors[: len(vectors)]
            found = torch.autograd.grad(vectors, list(weights.values()), given)
            torch.cat([gradient.flatten() for gradient in found], out=self.shared.gradients)


@contextmanager
def _workspaces_in_the_pool() -> Iterator[None]:
    """Make cuBLAS take its scratch memory from the graphs' pool, where no one else can free it."""
    torch.cuda.synchronize()
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


class _Replay(torch.autograd.Function):
    """Copies what it hands on, since the next replay overwrites the shared tensors."""

    @staticmethod
    def forward(ctx: Any, graphs: _Graphs, tokens: int, *_: Tensor) -> Tensor:
        ctx.graphs = graphs
        graphs.forward.replay()
        return graphs.shared.vectors[:tokens].clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        graphs, ctx.graphs = ctx.graphs, None
        if graphs is None:
            raise RuntimeError("A replayed pass has one backward pass. Set `packed: false`.")
        shared = graphs.shared
        shared.vectors[: len(gradient)] = gradient
        shared.vectors[len(gradient) :] = 0  # so the fillers teach nothing
        graphs.backward.replay()
        parts = shared.gradients.clone().split(shared.sizes)
        return None, None, *map(Tensor.view_as, parts, shared.trained.values())
