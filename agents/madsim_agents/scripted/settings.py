"""Shorthands for documented settings."""

from typing import Any

from pydantic import Field


def positive(description: str) -> Any:
    return Field(gt=0, description=description)


def non_negative(description: str) -> Any:
    return Field(ge=0, description=description)
