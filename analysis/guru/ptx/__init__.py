"""PTX as a language: grammar, parser and typed syntax."""
