"""Fields for the attrs classes that hold settings. Each takes a value as a person would type it."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import attrs
from attrs.converters import pipe, to_bool
from attrs.validators import and_, deep_iterable, ge, in_, le

from zsc.errors import ZscError


def between(low: float, high: float, default: Any) -> Any:
    """A number of the default's type, or a tuple of such numbers, within inclusive limits."""
    several = isinstance(default, tuple)
    whole = isinstance(default[0] if several else default, int)
    convert, limits = _whole_number if whole else _number, and_(ge(low), le(high))
    valid = f"{'whole ' * whole}number{'s' * several} from {low:,} to {high:,}"
    if not several:
        return _field(default, f"a {valid}", convert, limits)
    return _field(
        default, valid, lambda text: tuple(map(convert, _items(text))), deep_iterable(limits)
    )


def among(numbers: Collection[int], default: int) -> Any:
    first, second, third, *_, last = numbers
    valid = f"one of {first}, {second}, {third}, … {last}"
    return _field(default, valid, _whole_number, in_(numbers))


def one_of(*choices: str) -> Any:
    """A word; the first choice is the default."""
    return _field(choices[0], f"one of {', '.join(choices)}", _word, in_(choices))


def some_of(*choices: str) -> Any:
    """Words, each once; by default none."""

    def words(value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(_word, _items(value))))

    return _field((), f"any of {', '.join(choices)}", words, deep_iterable(in_(choices)))


def word(default: str, valid: str) -> Any:
    return _field(default, valid, _word)


def flag(default: bool) -> Any:
    return _field(default, "true or false", pipe(_word, to_bool))


def letters(alphabet: str, default: str, note: str, alternative: str = "") -> Any:
    """Capitals, each once; or else the word `alternative`."""

    def convert(value: Any) -> str:
        if alternative and _word(value) == alternative:
            return alternative
        typed = "".join(map(str, _items(value))).upper()
        if set(typed) - set(alphabet):
            raise ValueError
        return "".join(dict.fromkeys(typed))

    valid = f"letters from {alphabet} ({note})" + (f", or {alternative}" if alternative else "")
    return _field(default, valid, convert)


def _field(default: Any, valid: str, convert: Callable[[Any], Any], *checks: Any) -> Any:
    def checked(value: Any, field: attrs.Attribute) -> Any:
        try:
            converted = convert(value)
            and_(*checks)(None, field, converted)
        except (TypeError, ValueError, OverflowError):
            raise ZscError(f"{field.name} must be {valid}, not {value!r}") from None
        return converted

    converter = attrs.Converter(checked, takes_field=True)
    return attrs.field(default=default, converter=converter, metadata={"valid": valid})


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _number(value: Any) -> float:
    if isinstance(value, bool):
        raise TypeError
    return float(value)


def _whole_number(value: Any) -> int:
    if not _number(value).is_integer():
        raise ValueError
    return int(_number(value))


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return re.findall(r"[^\s,;\[\]()]+", value)
    return list(value) if isinstance(value, Iterable) else [value]
