"""A server's one way to the daemon, which all its local models share."""

from lsp_llm.engine.local.connection import ProcessConnection
from lsp_llm.engine.local.peers import own_child, shared_daemon
from lsp_llm.engine.local.wire import Build, DaemonReport, DescribeBuild, DescribeDaemon

DAEMON_MODULE = "lsp_llm.daemon"
HANG_SECONDS = 120


class Host:
    """Connects when the daemon is first needed, and again if it has died."""

    def __init__(self, *, shared: bool = True) -> None:
        self.shared = shared
        self._connection: ProcessConnection | None = None

    @property
    def busy(self) -> bool:
        return self._connection is not None and self._connection.busy

    def connection(self) -> ProcessConnection:
        if self._connection is None or self._connection.failure:
            connect = shared_daemon if self.shared else own_child
            self._connection = ProcessConnection(connect(DAEMON_MODULE), HANG_SECONDS)
        return self._connection

    async def describe_build(self) -> Build:
        build: Build = await self.connection().call(DescribeBuild())
        return build

    async def describe_daemon(self) -> DaemonReport:
        report: DaemonReport = await self.connection().call(DescribeDaemon())
        return report

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()
