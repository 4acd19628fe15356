"""A surface that the explorer asks for: how it is computed, cached and written in Python."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from markovlik.common import Progress, silent
from markovlik.limits import MAX_PAGE_WALK_STATES
from markovlik.models import BaseModel, Model
from markovlik.theory.surface import Surface, surfaces_by_order


@dataclass(frozen=True)
class Job:
    """A call of `efficiency_surface`. Equal jobs give equal surfaces, so a job is a cache key."""

    code: str
    theta: tuple[float, ...]
    axes: tuple[tuple[str, tuple[float, ...]], ...]
    ql_order: int
    pl_order: int
    model: BaseModel | Callable[..., Model] = field(compare=False)
    kind: str = field(compare=False)

    def run(self, progress: Progress = silent) -> Surface:
        return self.by_order(progress)(self.ql_order)

    def by_order(self, progress: Progress = silent) -> Callable[[int], Surface]:
        """The surface at any order of QL, which remembers the last few."""
        made = surfaces_by_order(
            self.model, self.theta, dict(self.axes), pl_order=self.pl_order, progress=progress
        )
        return lru_cache(maxsize=4)(made)

    @property
    def at_any_order(self) -> "Job":
        """The key under which `by_order` is cached."""
        return replace(self, ql_order=2)

    def shared(self, progress: Progress = silent) -> Surface:
        """The surface from a cache that all visitors share."""
        shelf = _shelves(len(self.axes), self.kind)(self.at_any_order)
        if not shelf:
            shelf[:] = [self.by_order(progress)]
        return shelf[0](self.ql_order)

    def python(self, name: str) -> list[str]:
        """The same call as lines that follow a definition of `theta`."""

        def written(ticks: tuple[float, ...]) -> str:
            if len(ticks) > 8 and isinstance(ticks[0], float):
                return f"np.linspace({ticks[0]!r}, {ticks[-1]!r}, {len(ticks)})"
            return str(list(ticks))

        axes = ", ".join(f"{axis!r}: {written(ticks)}" for axis, ticks in self.axes)
        model = self.code if callable(self.model) else "model"
        orders = f"ql_order={self.ql_order}, pl_order={self.pl_order}"
        call = f"mk.efficiency_surface({model}, theta, axes, {orders})"
        return [f"axes = {{{axes}}}", f"{name} = {call}"]


@cache
def _shelves(axes: int, kind: str) -> Callable[[Job], list[Callable[[int], Surface]]]:
    """Each kind of job has its own cache, or the cheap and many would push out the costly."""
    return lru_cache(maxsize=MAX_PAGE_WALK_STATES)(lambda job: [])
