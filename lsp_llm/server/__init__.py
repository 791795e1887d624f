"""The language server: `rpc/` carries messages, `features/` answers them on one `Session`."""
