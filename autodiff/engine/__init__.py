"""The engine. docs/architecture.md walks through `value`, `node`, `primitive` and `backward`; the rest serve them."""
