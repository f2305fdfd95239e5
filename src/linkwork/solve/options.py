"""The types of the arguments that studies and analyses pass on to the solver."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypedDict

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from concurrent.futures import Future

    from linkwork.model.signals import Signal

# For `inputs=` and `params=`: a number, one for each member, a signal, or a function of time.
Inputs: TypeAlias = Mapping[str, "ArrayLike | Signal | Callable[[float], float]"]


class StepOptions(TypedDict, total=False):
    method: str | None
    dt: float | None
    rtol: float | None
    atol: ArrayLike | None
    max_step: float | None


class SolverOptions(StepOptions, total=False):
    max_steps: int | None


class RunOptions(SolverOptions, total=False):
    t0: float
    times: ArrayLike | None
    every: float | None


class Client(Protocol):
    """What is used of a `dask.distributed.Client`."""

    status: str

    def submit(self, function: Callable[..., object], /, *args: object, key: str) -> "Future[object]": ...

    def cancel(self, futures: Iterable[object], /) -> object: ...

    def nthreads(self) -> Mapping[str, int]: ...
