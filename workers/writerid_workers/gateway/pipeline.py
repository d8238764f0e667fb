"""How ink and pages reach whatever decides them."""

from collections.abc import Callable
from typing import Literal, Protocol

from prometheus_client import CollectorRegistry

Inlet = Literal["ink", "pages"]


class Pipeline(Protocol):
    async def start(self, on_decision: Callable[[str], None], registry: CollectorRegistry) -> None:
        """`on_decision` is called on the event loop with a session's id, once its new decision is in the store.

        `registry` is the gateway's, for any metrics that the pipeline has.
        """

    async def send(self, topic: Inlet, session: str, value: bytes) -> None:
        """Returns once the message is safe, or raises `Unavailable`; then it may still arrive."""

    async def stop(self) -> None: ...

    def why_unready(self) -> str | None: ...
