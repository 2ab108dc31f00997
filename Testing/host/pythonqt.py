"""PythonQt's rules, enforced on PySide6. Where PythonQt would fail quietly, this raises."""

import enum
import traceback
from types import ModuleType

import numpy as np
from PySide6 import QtCore, QtGui, QtWidgets

from .allowed import ALLOWED

SLOT_ERRORS = []  # PythonQt prints and swallows these; tests assert that there are none


class Proxy:
    """A Qt object as PythonQt shows it."""

    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def __init_subclass__(cls):
        raise TypeError("do not subclass Qt classes")

    def __eq__(self, other):
        return isinstance(other, Proxy) and other._target is self._target

    def __hash__(self):
        return id(self._target)

    def __getattr__(self, name):
        target = self._target
        if name == "name":  # CTK adds this to every QObject
            return target.objectName()
        members, base = _members(target)
        if name in members.get("properties", ()):
            return getattr(target, name)
        if name in members.get("methods", ()):
            return _method(getattr(target, name))
        if _property(base, name):
            return wrap(target.property(name))
        if callable(getattr(base, name, None)) and not isinstance(getattr(base, name), QtCore.Signal):
            return _method(getattr(target, name))
        raise AttributeError(f"{type(target).__name__} has no attribute named '{name}'")

    def __setattr__(self, name, value):
        target, value = self._target, unwrap(value)
        members, base = _members(target)
        if name in members.get("properties", ()):
            setattr(target, name, value)
        elif not _property(base, name):
            raise AttributeError(f"'{name}' does not exist on {type(target).__name__}")
        elif not isinstance(value, _TYPES.get(_property(base, name).typeName(), object)):
            raise TypeError(f"property '{name}' does not accept {value!r}")
        elif not target.setProperty(name, value):
            raise AttributeError(f"property '{name}' of {type(target).__name__} is not writable")

    def connect(self, signature, slot):
        target = self._target
        members, base = _members(target)
        name, _, arguments = signature.partition("(")
        isQts = hasattr(base, "staticMetaObject") and base.staticMetaObject.indexOfSignal(signature) >= 0
        if not isQts and signature not in members.get("signals", ()):
            raise AttributeError(f"{type(target).__name__} has no signal {signature}")

        def call(*values):
            try:
                slot(*map(wrap, values[: 0 if arguments == ")" else None]))
            except Exception:
                SLOT_ERRORS.append(traceback.format_exc())

        getattr(target, name).connect(call)
        return True


_TYPES = {"bool": bool, "int": int, "double": (float, int), "QString": str}


def _members(target):
    """What `ALLOWED` lists for an imitation, and the Qt class whose members it has as well."""
    kind = type(target)
    if kind.__name__ not in ALLOWED:
        return {}, kind
    return {part: names.split() for part, names in vars(ALLOWED[kind.__name__]).items()}, kind.__base__


def _property(kind, name):
    meta = getattr(kind, "staticMetaObject", None)
    index = meta.indexOfProperty(name) if meta else -1
    return meta.property(index) if index >= 0 else None


def _method(function):
    def call(*arguments):  # no keywords
        if getattr(function, "__name__", "") == "addItem" and not all(isinstance(a, str) for a in arguments):
            raise TypeError("only strings are safe as item data")
        return wrap(function(*map(unwrap, arguments)))

    return call


def wrap(value):
    if isinstance(value, list):
        return [wrap(each) for each in value]
    isQts = isinstance(value, QtCore.QObject | QtWidgets.QTableWidgetItem | QtGui.QIcon)
    return Proxy(value) if isQts else value


def unwrap(value):
    if isinstance(value, np.generic):
        raise TypeError(f"pass Qt a plain Python value, not {value!r}")
    return value._target if isinstance(value, Proxy) else value


class Class:
    """A Qt class: call it for an instance, or reach its static methods and enums."""

    def __init__(self, kind):
        self._kind = kind

    def __call__(self, *arguments):
        return wrap(self._kind(*map(unwrap, arguments)))

    def __getattr__(self, name):
        member = getattr(self._kind, name)
        return member if isinstance(member, enum.Enum) else _method(member)


def module(name, **classes):
    """A module such as `qt`, holding only these classes."""
    made = ModuleType(name)
    vars(made).update({each: Class(kind) for each, kind in classes.items()})
    return made
