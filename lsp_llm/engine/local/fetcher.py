"""The child process that downloads and converts one model. Its memory goes back when it ends."""

from queue import SimpleQueue

from lsp_llm.engine.local.pipe import Pipe
from lsp_llm.engine.local.wire import Done, Event, Failed, Fetch, Order, Submit
from lsp_llm.errors import UserError
from lsp_llm.models.resolve import resolve


def main() -> None:
    orders: SimpleQueue[Order] = SimpleQueue()
    pipe = Pipe(orders.put)
    order = orders.get()
    assert isinstance(order, Submit) and isinstance(order.request, Fetch)
    fetch = order.request
    try:
        path = resolve(fetch.settings, fetch.role, lambda news: pipe.send(Event(order.job, news)))
        pipe.send(Done(order.job, path))
    except UserError as error:
        pipe.send(Failed(order.job, error))


if __name__ == "__main__":
    main()
