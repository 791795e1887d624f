"""Has rass wait for both servers to start.

By default it goes on after 3 seconds, and then sends no requests to the slower one.
"""

from rassumfrassum.frassum import LspLogic

START_MS = 25_000  # Eglot gives up after 30 seconds.


class PatientLogic(LspLogic):
    def get_aggregation_timeout_ms(self, method: str | None) -> int:
        return START_MS if method == "initialize" else super().get_aggregation_timeout_ms(method)


def logic_class() -> type[LspLogic]:
    return PatientLogic
