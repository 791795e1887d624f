def setup() -> None:
    raise NotImplementedError
