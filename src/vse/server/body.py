"""The base of all that a request's body holds. The line under each field describes it in /docs."""

from pydantic import BaseModel, ConfigDict


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)
