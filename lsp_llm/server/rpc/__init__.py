"""JSON-RPC with the editor: framing, routing and replies. It knows no feature."""
