"""Trains the paper's network on the writers it is to tell apart, and writes the model file."""

import hashlib
import io
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from msgspec import Struct

from writerid.handwriting.modelfile import ModelFile, write_model
from writerid.ink.sample import Ink
from writerid.paper.network import Cell, PaperNetwork
from writerid.paper.recipe import BATCH, EPOCHS, WINDOWS_PER_WRITER, optimiser_for, run_epoch, training_set
from writerid.paper.strokes import LENGTH
from writerid.records import Arrays, pack, unpack


class Checkpoint(Struct):
    job: str  # a digest of the data and settings; another job's checkpoint is ignored
    epochs: int
    weights: Arrays
    moments: dict[int, Arrays]


def train(
    samples: Sequence[tuple[str, Ink]],
    out: Path,
    *,
    cell: Cell = "gru",
    epochs: int = EPOCHS,
    windows_per_writer: int = WINDOWS_PER_WRITER,
    seed: int = 0,
    device: str = "cpu",
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write a model of the writers in (name, ink) `samples` to `out`. `progress` gets batches done and due.

    An interrupted run resumes from its last whole epoch, kept beside `out`.
    """
    data = training_set(samples, seed, per_writer=windows_per_writer)
    torch.manual_seed(seed)
    network = PaperNetwork(len(data.writers), data.unit, cell).to(device)
    optimiser = optimiser_for(network)
    job = hashlib.sha256(pack([data.writers, data.windows, cell, seed])).hexdigest()
    checkpoint = out.with_name(out.name + ".checkpoint")
    batches = math.ceil(len(data.labels) / BATCH)
    for epoch in range(_resume(checkpoint, job, network, optimiser), epochs):
        for done, _ in enumerate(run_epoch(network, optimiser, data, (seed, epoch)), epoch * batches + 1):
            if progress:
                progress(done, epochs * batches)
        moments = {index: _arrays(state) for index, state in optimiser.state_dict()["state"].items()}
        _replace(checkpoint, pack(Checkpoint(job, epoch + 1, _arrays(network.state_dict()), moments)))
    settings = {"writers": data.writers, "length": LENGTH, "cell": cell}
    _replace(out, write_model(ModelFile("paper", export(network), settings=settings)))
    checkpoint.unlink(missing_ok=True)


def _resume(path: Path, job: str, network: PaperNetwork, optimiser: torch.optim.Optimizer) -> int:
    """Restore the job's checkpoint, if there is one, and return the epochs done."""
    saved = unpack(path.read_bytes(), Checkpoint, "checkpoint") if path.exists() else None
    if saved is None or saved.job != job:
        return 0
    network.load_state_dict(_tensors(saved.weights))
    moments = {index: _tensors(state) for index, state in saved.moments.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    return saved.epochs


def export(network: PaperNetwork) -> bytes:
    """The ONNX graph, for any number of windows."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, LENGTH, 2),),
            graph,  # type: ignore[arg-type]
            input_names=["windows"],
            dynamic_axes={"windows": {0: "count"}},
            dynamo=False,
        )
    return graph.getvalue()


def _arrays(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(data)
    partial.replace(path)
