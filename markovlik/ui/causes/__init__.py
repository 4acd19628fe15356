"""The models of /explain. Each module has `controls`, which give its options, and a `view`."""

from types import ModuleType

from markovlik.causes.candidate import PLAIN
from markovlik.ui.causes import classes, covariates, memory, plain, regimes

MODELS: dict[str, tuple[str, ModuleType]] = {
    PLAIN: ("One chain", plain),
    "season": ("A season", covariates),
    "trend": ("A trend", covariates),
    "covariates": ("Other columns", covariates),
    "classes": ("Classes of records", classes),
    "regimes": ("Regimes", regimes),
    "memory": ("Longer memory", memory),
}
