"""How fast the engine is on a machine."""

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt

SUGGESTION_READS, SUGGESTION_WRITES = 64 * 1.3e9, 8 * 1.65e9
"""The work of an ordinary suggestion: 64 tokens read and 8 written by a 1.5B model as Q8_0."""


class Rates(BaseModel, frozen=True):
    """How fast a device runs a model of any size."""

    reading: PositiveFloat
    """Parameters times tokens of a prompt, in a second."""
    writing: PositiveFloat
    """Bytes of weights times tokens of an answer, in a second."""

    def outruns(self, other: "Rates") -> bool:
        return self._suggestion_seconds() <= other._suggestion_seconds()

    def _suggestion_seconds(self) -> float:
        return SUGGESTION_READS / self.reading + SUGGESTION_WRITES / self.writing


class GpuSpeed(Rates, frozen=True):
    """The GPUs that the engine would spread a model over, taken together."""

    name: str
    memory: NonNegativeInt
    free_memory: NonNegativeInt
    """In bytes, when they were measured."""


class Speed(Rates, frozen=True):
    """The best way to run a model on this CPU, and how fast it then is."""

    threads: PositiveInt
    flash_attention: bool
    further_row: float = Field(gt=0, le=1)
    """What each further token of a batch costs, with its logits, as a share of the first."""
    further_wide_row: float = Field(gt=0, le=1)
    """The same in a batch of sixteen, for which some processors have a faster kernel."""

    @classmethod
    def guess(cls, cores: int) -> "Speed":
        """For want of a measurement: modest cores, and the attention that is never much slower."""
        return cls(
            threads=cores,
            flash_attention=False,
            further_row=0.4,
            further_wide_row=0.3,
            reading=cores * 40e9,
            writing=cores * 5e9,
        )
