from typing import TypeVar

from PySide6.QtCore import QObject

Object = TypeVar("Object", bound=QObject)


def with_properties(widget: Object, **properties: object) -> Object:
    """PySide's constructors take these too, but its type stubs leave out the inherited ones."""
    for name, value in properties.items():
        is_declared = widget.setProperty(name, value)
        assert is_declared, name
    return widget
