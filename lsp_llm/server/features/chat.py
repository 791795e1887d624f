from lsp_llm.server.core import Server


def register(server: Server) -> None:
    pass
