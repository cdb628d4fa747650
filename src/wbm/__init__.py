"""Training regression models on noisy data."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wbm.fitting.regressor import RobustRegressor

__all__ = ["RobustRegressor"]


def __getattr__(name: str) -> Any:
    # On first use, so that importing a loss does not load scikit-learn.
    if name == "RobustRegressor":
        from wbm.fitting.regressor import RobustRegressor

        return RobustRegressor
    raise AttributeError(f"module 'wbm' has no attribute {name!r}")
