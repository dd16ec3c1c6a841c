"""Device, precision and processes."""

import copy
import gc
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import (
    DistributedDataParallelKwargs,
    InitProcessGroupKwargs,
    broadcast_object_list,
    gather_object,
)

from pipeline.config.sections import InferenceSettings, TrainSettings
from pipeline.contracts import PreparesInference
from pipeline.contracts.neural import NeuralTransform
from pipeline.contracts.packing import CPU_TOKENS, GPU_TOKENS
from pipeline.errors import UserError

log = logging.getLogger(__name__)

T = TypeVar("T")

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Hardware:
    """Where this process computes, and its place among the processes of one `torchrun`."""

    def __init__(self, settings: TrainSettings, alone: bool = False) -> None:
        """With `alone`, this process works on its own inputs even if there are others."""
        # accelerate fixes its precision once per process, and two models may need two, so
        # autocast is ours. Without `cpu=True`, each CPU process believes it is the only one.
        self.accelerator = Accelerator(
            cpu=not torch.accelerator.is_available(),
            mixed_precision="no",
            kwargs_handlers=[
                # With several heads, a batch may leave some without a gradient.
                DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
                # The others wait while one process fits an Estimator.
                InitProcessGroupKwargs(backend=None, timeout=timedelta(days=1)),
            ],
        )
        self.device = self.accelerator.device
        self.rank: int = 0 if alone else self.accelerator.process_index
        self.processes: int = 1 if alone else self.accelerator.num_processes
        self.is_main = self.rank == 0
        self.is_cpu = self.device.type == "cpu"
        auto = settings.precision == "auto"
        self.precision = best_precision(self.device) if auto else settings.precision
        self.in_int8 = False
        self.max_tokens = settings.max_tokens or (CPU_TOKENS if self.is_cpu else GPU_TOKENS)

    def for_inference(self, settings: InferenceSettings) -> "Hardware":
        """The same device and processes, in the precision that a trained run predicts in."""
        hardware = copy.copy(self)
        if settings.precision == "int8" and not self.is_cpu:
            log.warning("int8 is for a CPU. On this GPU the model runs in %s.", self.precision)
        elif settings.precision == "int8":
            log.info("Transformers run in int8. `evaluate` shows what that costs.")
            hardware.in_int8 = True
        elif settings.precision != "auto":
            hardware.precision = settings.precision
        return hardware

    def place(self, component: object) -> None:
        """Move a component that runs a network to the device, and tell it how to compute."""
        if not isinstance(component, NeuralTransform):
            return
        component.to(self.device)
        component.max_tokens, component.autocast = self.max_tokens, self.autocast
        for module in component.modules():
            if isinstance(module, PreparesInference):
                module.prepare_inference(self.in_int8)

    def autocast(self) -> AbstractContextManager[Any]:
        """Matrix products in the chosen precision. Weights stay fp32."""
        dtype = _DTYPES[self.precision]
        return torch.autocast(self.device.type, dtype, enabled=dtype is not torch.float32)

    def parallel(self, model: torch.nn.Module) -> torch.nn.Module:
        """`model`, wrapped so that its backward pass averages gradients over the processes."""
        if self.processes == 1:  # accelerate would keep the model in memory after training
            return model
        wrapped: torch.nn.Module = self.accelerator.prepare_model(model)
        return wrapped

    def on_main(self, action: Callable[[], T]) -> T:
        """Let one process do `action`. All wait for it, and get its result or its UserError."""
        outcome: Any = None
        try:
            outcome = action() if self.is_main else None
        except UserError as error:
            if self.processes == 1:
                raise
            outcome = error
        result: T = broadcast_object_list([outcome])[0]
        if isinstance(result, UserError):
            raise result
        return result

    def share(self, items: list[T]) -> list[T]:
        """This process's run of `items`. The runs, in rank order, are exactly `items`."""
        first, last = (len(items) * rank // self.processes for rank in (self.rank, self.rank + 1))
        return items[first:last]

    def gather(self, items: list[T]) -> list[T]:
        """The items of all processes, in rank order."""
        return list(gather_object(items)) if self.processes > 1 else items

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        """`values` added up over the processes."""
        total: torch.Tensor = self.accelerator.reduce(values, "sum")
        return total

    def __str__(self) -> str:
        return f"{self.describe()['device']}, {self.precision}"

    def describe(self) -> dict[str, Any]:
        """The device, precision and processes, for a run's manifest."""
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        else:
            name = _cpu().get("cpu_name", "CPU") if self.is_cpu else self.device.type
        return {
            "device": name,
            "precision": self.precision,
            "processes": self.processes,
            "threads": torch.get_num_threads(),
        }


def destroy_process_group() -> None:
    """After the last exchange. A thread of gloo's that outlives Python can abort the process."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        gc.collect()  # the trainer's DistributedDataParallel would keep the group alive
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def best_precision(device: torch.device) -> str:
    """bf16 only where the hardware has it: emulated, it is slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    has_bf16 = device.type == "cpu" and (_cpu().get("avx512_bf16") or _cpu().get("amx_bf16"))
    return "bf16" if has_bf16 else "fp32"


def _cpu() -> dict[str, Any]:
    return dict(torch.cpu.get_capabilities())
