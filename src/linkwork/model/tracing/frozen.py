"""Stand-ins that end a trace if they are changed, or used at all."""

from typing import Any, NoReturn

from linkwork.model.tracing import look_ups
from linkwork.model.tracing.obstacles import Untraceable
from linkwork.model.tracing.tape import Traced

STATEFUL = ("keeps state of its own", "make that a state of the system, or compute it from the result")


def keeps_state(*_: object, **__: object) -> NoReturn:
    raise Untraceable(*STATEFUL)


class FrozenList(list[object]):
    append = extend = insert = pop = remove = clear = sort = reverse = keeps_state
    __setitem__ = __delitem__ = __iadd__ = __imul__ = keeps_state

    def __getitem__(self, key: Any) -> Any:
        return look_ups.indexed(self, key) if type(key) is Traced else super().__getitem__(key)  # type: ignore[arg-type]


class FrozenDict(dict[object, object]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = __ior__ = keeps_state


class FrozenSet(frozenset[object]):
    add = update = discard = remove = pop = clear = keeps_state


class Refusal:
    """Stands for something that cannot be used in a trace, and says so if it is."""

    def __init__(self, trouble: tuple[str, str]) -> None:
        self._trouble = trouble

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise Untraceable(*self._trouble)

    __getattr__ = __call__ = __getitem__ = __next__ = __iter__ = __contains__ = _refuse
