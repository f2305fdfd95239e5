"""What the tracer knows to be pure, and so runs without looking inside. All other code is guarded, or not traced."""

import numbers
import sys
from types import CodeType, EllipsisType, NotImplementedType

import numpy as np

from linkwork.model.tracing.obstacles import is_library


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE_PACKAGES = _words("""
    numpy scipy builtins math cmath operator _operator functools _functools itertools bisect _bisect statistics
    fractions decimal numbers copy collections dataclasses typing types contextlib pint
""")
_IMPURE_MODULES = ("numpy.random", "scipy.io", "scipy.datasets")
_IMPURE_NAMES = {
    "builtins": frozenset(["print", "open", "input", "exec", "globals", "breakpoint"]),
    "numpy": frozenset(["save", "savez", "savez_compressed", "savetxt", "memmap"]),
}
_IMMUTABLE: tuple[type, ...] = (numbers.Number, str, bytes, range, slice, frozenset, np.generic, np.dtype)
_IMMUTABLE += (CodeType, EllipsisType, NotImplementedType)
# Their objects hold data. A trace gets a copy, which it must leave as it was.
_DATA_PACKAGES = frozenset(["numpy", "scipy", "pandas"])

# NumPy's functions whose own code does the same to objects as to numbers: it moves them about, or uses ufuncs.
ON_OBJECTS = _words("""
    shape ndim size copy reshape ravel squeeze expand_dims transpose matrix_transpose swapaxes moveaxis rollaxis
    atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays meshgrid sliding_window_view full_like concatenate
    stack unstack hstack vstack dstack column_stack block append insert delete resize pad tile repeat split array_split
    hsplit vsplit dsplit flip fliplr flipud roll rot90 diag diagflat diagonal tril triu take take_along_axis compress
    extract choose put put_along_axis putmask place copyto fill_diagonal sum prod cumsum cumprod cumulative_sum
    cumulative_prod mean average var std max min amax amin ptp all any trace diff ediff1d gradient trapezoid trapz
    linspace convolve correlate apply_along_axis apply_over_axes inner outer vdot kron tensordot einsum matmul multi_dot
    matrix_power vander vector_norm polyval polyadd polysub polyder polyint real round around fix isposinf isneginf
    iscomplexobj isrealobj
    poly imag real_if_close piecewise trim_zeros
""")


def _is_installed(module: str) -> bool:
    """A user's own statistics.py is not the library's."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return file is None or is_library(file)


def is_pure(module: str, name: str) -> bool:
    """Whether the function or class `name` of `module` changes nothing but its arguments."""
    package = module.partition(".")[0]
    listed = package in _PURE_PACKAGES and name not in _IMPURE_NAMES.get(package, ())
    return listed and not module.startswith(_IMPURE_MODULES) and _is_installed(module)


def holds_data(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in _DATA_PACKAGES


def is_constant(kind: type) -> bool:
    """Whether its objects may be handed to a trace as they are."""
    return (issubclass(kind, _IMMUTABLE) and not issubclass(kind, np.void)) or kind is object  # A record is a view.


def is_quantity(kind: type) -> bool:
    """So may Pint's units and quantities, which a trace changes only in their caches."""
    return kind.__module__.partition(".")[0] == "pint"
