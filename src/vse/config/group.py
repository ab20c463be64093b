"""What the groups of settings share."""

from pydantic import BaseModel, ConfigDict


class SettingsGroup(BaseModel):
    """Each field is a keyword argument and a flag, and its docstring is the flag's help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
