def chat() -> None:
    raise NotImplementedError
