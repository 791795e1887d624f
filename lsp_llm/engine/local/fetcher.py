"""The child process that downloads and converts one model. Its memory goes back when it ends."""

import os
import threading
from collections.abc import Iterator

from lsp_llm.engine.local.channel import give_way_to_the_editor, take_over_stdio
from lsp_llm.engine.local.codec import encode
from lsp_llm.engine.local.wire import Done, Event, Failed, Fetch, Hello, Log, Order, Reply, Submit
from lsp_llm.errors import UserError
from lsp_llm.logs import forward_logs
from lsp_llm.models.resolve import resolve


def main() -> None:
    channel = take_over_stdio()
    give_way_to_the_editor()

    def send(reply: Reply) -> None:
        channel.send(encode(reply))

    forward_logs(lambda level, message: send(Log(level, message)))
    send(Hello(os.getpid()))
    orders = channel.orders()
    order = next(orders, None)
    if not (isinstance(order, Submit) and isinstance(fetch := order.request, Fetch)):
        return
    threading.Thread(target=_end_with_the_parent, args=[orders], daemon=True).start()
    try:
        path = resolve(fetch.settings, fetch.role, lambda news: send(Event(order.job, news)))
        send(Done(order.job, path.absolute()))
    except UserError as error:
        send(Failed(order.job, error))


def _end_with_the_parent(orders: Iterator[Order]) -> None:
    next(orders, None)
    os._exit(0)


if __name__ == "__main__":
    main()
