"""The one rule for whether a level is worse than another, for every command and metric."""

import math
from dataclasses import dataclass

from scipy.special import ndtri, stdtr

from .levels import LevelContrast
from .ratios import SMALL_EFFECT, margin

USUAL_OFFSET = 0.01
"""The standard deviation between builds of the same source, by code layout alone."""
LEANING_SIGMAS = 2.5
MOST_SURE = 0.999


@dataclass(frozen=True)
class Rule:
    """A contrast is a difference of logarithms, and a positive one is a loss."""

    min_change: float
    risk: float
    same_binary: bool = False

    def is_worse(self, contrast: LevelContrast) -> bool:
        """The loss counts, and neither noise nor the offsets of the two binaries explain it."""
        if contrast.difference < self.min_change * (1 - 1e-9):
            return False
        # Who asks for smaller changes than the offsets leaves it to the search to tell them apart.
        offsets = min(float(ndtri(1 - self.risk)) * self._offsets(contrast), self.min_change)
        # A one-sided test would be quicker, but could disagree with the interval that is shown.
        reach = math.hypot(margin(contrast, self.risk), offsets)
        return contrast.difference > reach or self._is_known(contrast)

    def is_no_worse(self, contrast: LevelContrast) -> bool:
        if contrast.difference + margin(contrast, self.risk, SMALL_EFFECT) < self.min_change:
            return True
        return self._is_known(contrast) and not self.is_worse(contrast)

    def leans_worse(self, contrast: LevelContrast) -> bool:
        """Too near to `is_worse` to stop measuring, or to turn back from a search."""
        least = max(LEANING_SIGMAS * contrast.error, 0.75 * self.min_change)
        return contrast.freedom >= 10 and contrast.difference > least

    def probability(self, contrast: LevelContrast) -> float:
        """That there is a loss, beyond noise and offsets."""
        spread = math.hypot(contrast.error, self._offsets(contrast))
        return min(float(stdtr(max(contrast.freedom, 1), contrast.difference / spread)), MOST_SURE)

    def _is_known(self, contrast: LevelContrast) -> bool:
        """So exactly that the estimate decides. Else a loss of just `min_change` never would be."""
        return margin(contrast, self.risk, SMALL_EFFECT) < self.min_change / 4

    def _offsets(self, contrast: LevelContrast) -> float:
        """Of the two binaries together. A metric that hardly varies is no timing, and has none."""
        return 0.0 if self.same_binary else math.sqrt(2) * min(USUAL_OFFSET, contrast.noise)
