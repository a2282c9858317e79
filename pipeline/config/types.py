"""What sections of settings are made of."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ..support.errors import suggestion

NO_PATH = "inputs/none"  # DVC cannot depend on nothing, so an unset path is this empty folder


def one_of(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"unknown name {name!r}; {suggestion(name, names)}")
        return name

    return AfterValidator(check)


def _distinct(items: list[Any]) -> list[Any]:
    if len(set(items)) < len(items):
        raise ValueError("lists an item twice")
    return items


TRAINING_PRECISIONS = ("auto", "fp32", "bf16", "int16")
PRECISIONS = (*TRAINING_PRECISIONS, "int8")

Distinct = AfterValidator(_distinct)
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Beam = Annotated[int, Field(ge=1, le=100)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")]
Precision = Annotated[str, one_of(*PRECISIONS)]
TrainingPrecision = Annotated[str, one_of(*TRAINING_PRECISIONS)]
Cell = Annotated[str, one_of("lstm", "gru")]
Optimizer = Annotated[str, one_of("adam", "rmsprop", "adagrad", "adadelta", "sgd")]
Control = Annotated[str, one_of("none", "shuffle", "noise")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.known_keys():
                raise ValueError(f"unknown key {key!r}; {suggestion(str(key), cls.known_keys())}")
        return values
