from lsp_llm.daemon.llama import native


def test_ggml_describes_the_devices_of_the_pinned_build(monkeypatch):
    """Every build has the CPU, which stands in for a GPU here."""
    monkeypatch.setattr(native.llama_cpp, "llama_supports_gpu_offload", lambda: True)
    monkeypatch.setattr(native, "_GPU_DEVICE_TYPES", (0,))
    [processor] = native.gpu_names()
    assert processor.strip()
