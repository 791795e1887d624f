"""A server's one way to the daemon, which all its local models share."""

from lsp_llm.engine.local.link import Link
from lsp_llm.engine.local.peers import own_child, shared_daemon
from lsp_llm.engine.local.wire import Build, DaemonReport, DescribeBuild, DescribeDaemon

DAEMON_MODULE = "lsp_llm.daemon"
HANG_SECONDS = 120


class Host:
    """Connects when the daemon is first needed, and again if it has died."""

    def __init__(self, *, shared: bool = True) -> None:
        self.shared = shared
        self._link: Link | None = None

    @property
    def busy(self) -> bool:
        return self._link is not None and self._link.busy

    def link(self) -> Link:
        if self._link is None or self._link.failure:
            connect = shared_daemon if self.shared else own_child
            self._link = Link(connect(DAEMON_MODULE), HANG_SECONDS)
        return self._link

    async def describe_build(self) -> Build:
        build: Build = await self.link().call(DescribeBuild())
        return build

    async def describe_daemon(self) -> DaemonReport:
        report: DaemonReport = await self.link().call(DescribeDaemon())
        return report

    async def close(self) -> None:
        if self._link:
            await self._link.close()
