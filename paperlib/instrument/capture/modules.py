"""Name a model's modules, step into their calls, and hand the model back as it was."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any

import torch
from torch import nn

from paperlib.instrument.capture.draws import random_state_restored
from paperlib.instrument.capture.state import gradients_restored, state_restored
from paperlib.instrument.capture.torch_private import compiler_is_loaded, submodules, uncompiled
from paperlib.instrument.errors import AuditError

# Given a module and a function that runs its real call, returns what the call should return.
Handler = Callable[[nn.Module, Callable[[], Any]], Any]

TORCHSCRIPT = (
    "is TorchScript, and hooks cannot reach inside it. Audit the nn.Module that it was scripted "
    "or traced from."
)


def unwrap(module: nn.Module) -> nn.Module:
    """The module inside ``torch.compile`` and data-parallel wrappers."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrap(module.module)
    inner = uncompiled(module)
    return module if inner is None else unwrap(inner)


def check_model(model: object) -> nn.Module:
    """The unwrapped model, unless it cannot be audited."""
    if not isinstance(model, nn.Module):
        raise AuditError(
            f"model must be a torch.nn.Module, but got {type(model).__name__}. Give the module "
            "that holds the sites, and the function that runs it as `forward`."
        )
    model = unwrap(model)
    if isinstance(model, torch.jit.ScriptModule):
        raise AuditError(f"The model {TORCHSCRIPT}")
    if any(map(nn.parameter.is_lazy, chain(model.parameters(), model.buffers()))):
        raise AuditError(
            "The model has lazy modules whose weights do not exist yet, and running it would "
            "create them at random. Run it once, or load its weights, first."
        )
    return model


def named_modules(module: nn.Module, name: str = "") -> Iterator[tuple[str, nn.Module]]:
    """Every module under each of its names, as if nothing were wrapped."""
    module = unwrap(module)
    yield name, module
    for key, child in submodules(module).items():
        yield from named_modules(child, f"{name}.{key}" if name else key)


@contextmanager
def intercepted(modules: Iterable[nn.Module], handler: Handler) -> Iterator[None]:
    """Pass the modules' calls through ``handler``.

    This stands in for ``forward`` because a hook can neither skip a call nor see one that is
    made as ``module.forward(x)``.
    """

    def stand_in(module: nn.Module) -> Callable[..., Any]:
        real = module.forward

        def forward(*args: Any, **kwargs: Any) -> Any:
            return handler(module, lambda: real(*args, **kwargs))

        vars(forward)["__wrapped__"] = real  # for models that inspect a signature
        return forward

    own = {module: vars(module).get("forward") for module in modules}
    try:
        for module in own:
            vars(module)["forward"] = stand_in(module)
        yield
    finally:
        for module, forward in own.items():
            vars(module).pop("forward", None)
            if forward is not None:
                vars(module)["forward"] = forward


@contextmanager
def borrowed(*models: nn.Module) -> Iterator[None]:
    """Run models eagerly in eval mode, then restore them and the global random state."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(random_state_restored())
        # PyTorch's fused transformer kernels never call their submodules.
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        _turn_off_tf32(stack)
        if compiler_is_loaded():  # otherwise nothing is compiled, and it is slow to load
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        for model in models:
            stack.enter_context(gradients_restored(model))  # first, as train() may unfreeze weights
            stack.enter_context(_in_eval_mode(model))
            stack.enter_context(state_restored(model))
        yield


def _turn_off_tf32(stack: ExitStack) -> None:
    """A GPU's TF32 rounds float32 to ten bits, so that a sample's result varies with its batch."""
    matmul: Any = torch.backends.cuda.matmul
    cudnn: Any = torch.backends.cudnn
    with suppress(RuntimeError):
        precision = torch.get_float32_matmul_precision()
        if precision != "highest":  # it sets more than the flags below, and must agree with them
            if cpu := getattr(torch.backends.mkldnn, "matmul", None):
                stack.callback(setattr, cpu, "fp32_precision", cpu.fp32_precision)
            stack.callback(torch.set_float32_matmul_precision, precision)
            torch.set_float32_matmul_precision("highest")
    for backend in matmul, cudnn:
        try:
            if backend.allow_tf32:
                stack.callback(setattr, backend, "allow_tf32", True)
                backend.allow_tf32 = False
        except RuntimeError:  # the caller used the newer switches, which must not be mixed with it
            switches: list[Any] = [matmul] if backend is matmul else [cudnn.conv, cudnn.rnn]
            for switch in switches:
                stack.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
                switch.fp32_precision = "ieee"


@contextmanager
def _in_eval_mode(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    if not any(modes.values()):
        yield
        return
    try:
        model.eval()
    except NotImplementedError as error:
        raise AuditError(
            "The model cannot be put in eval mode, as with a graph from torch.export. Audit the "
            "nn.Module that it was made from."
        ) from error
    try:
        yield
    finally:
        model.train(modes[model])  # an overridden train() may do more than set the flag
        for module, training in modes.items():
            module.training = training
