"""The engine: lowering, instruction semantics, warps and memory."""
