"""A kind of API: the values that a task is given, the actions that it may take, and the guards on them."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from bench.model.base import Count, HandWritten, Name, Positive, Record, Stored, Variable, matching
from bench.model.text import counted

EMAIL = "email"
RUN_ID_VARIABLE = "BENCH_RUN_ID"

TypeName = Literal["email", "phone", "id", "integer", "text"]
CategoryName = Annotated[
    str,
    matching(
        r"^[a-z][a-z0-9]*(?:-[a-z0-9]+)*$",
        "start with a small letter, and use only those, digits and hyphens",
        max_length=40,
    ),
]
FieldName = Annotated[
    str,
    matching(
        r"^[a-z][a-z0-9_]*$",
        "start with a small letter, and use only those, digits and underscores",
        max_length=40,
    ),
]
Reference = Annotated[
    str,
    matching(
        r"^(run_id|inputs\.[a-z][a-z0-9_]*)$", "write run_id, or inputs.NAME for one of the category's inputs"
    ),
]
"""A value of the attempt: `run_id`, or an input such as `inputs.recipient`."""


def category_of(version: str) -> str:
    """The category that a protocol version such as `sms/1.0.0` names. A bare version means email."""
    return version.partition("/")[0] if "/" in version else EMAIL


class Words(Record):
    """How pages and messages speak of the category."""

    question: str
    """The home page's heading."""
    task: str
    """Completes "The agent must ...", as in "complete one send"."""
    caveat_title: str
    """The heading of `caveat`."""
    caveat: str
    """What a pass does not show."""
    item: str
    """What the task produces: an email, a text, a payment."""
    request: str = "request"
    """One call of an action."""
    effect: str
    """What a live attempt does. Completes "It ...", as in "sends a real email"."""


class Input(HandWritten):
    """A value that the agent is given. The protocol fixes it, or else the operator sets it."""

    type: TypeName
    """Values of the types `email`, `phone` and `id` become pseudonyms in bundles."""
    variable: Variable
    """The environment variable."""
    description: str
    """Completes "Set it to ..."."""
    default: str | None = None
    """In quotes, even for an integer."""


class Guard(Record):
    """One condition on a field. The gateway forwards no call that breaks it."""

    field: FieldName
    """One of the action's. It must be there exactly once, unless `optional` or `repeats` is set."""
    only: Reference | None = None
    """The field must be this value."""
    created_by: Name | None = None
    """The field must be an ID that this earlier action returned in the same attempt."""
    at_most: Count | None = None
    """The field must be a whole number from 0 to this."""
    segments: Positive | None = None
    """The field must fit into so many SMS segments."""
    optional: bool = False
    """The field may be missing."""
    repeats: bool = False
    """The field may have several values, each of which must meet the condition."""

    @model_validator(mode="after")
    def _has_one_condition(self) -> Self:
        if [self.only, self.created_by, self.at_most, self.segments].count(None) != 3:
            raise ValueError("a guard has exactly one of `only`, `created_by`, `at_most` and `segments`")
        return self

    @property
    def summary(self) -> str:
        """The condition in a few words."""
        if self.only:
            return f"{self.field}: only the {self.only.removeprefix('inputs.')}"
        if self.created_by:
            return f"{self.field}: created by {self.created_by}"
        limit = counted(self.segments, "SMS segment") if self.segments else self.at_most
        return f"{self.field}: at most {limit}"


class Action(Record):
    fields: dict[FieldName, TypeName]
    """The type of each field that a guard or a check reads."""
    guards: tuple[Guard, ...] = ()
    """The gateway forwards any value in a field that has none."""


class Category(Stored):
    name: CategoryName
    """Its folder's name."""
    title: str
    """The name that pages show."""
    words: Words
    keys: Annotated[Literal["any", "test-only"], BeforeValidator(lambda given: str(given).lower())] = "any"
    """With `test-only`, a live key or a production host is refused before anything starts."""
    inputs: dict[FieldName, Input] = Field(default_factory=dict)
    """What the agent is given, beside `BENCH_RUN_ID`."""
    actions: dict[Name, Action] = Field(default_factory=dict)
    """What the agent may do. A category of open jobs has none."""

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        variables = [RUN_ID_VARIABLE, *(each.variable for each in self.inputs.values())]
        if len(set(variables)) < len(variables):
            raise ValueError(f"each input needs a variable of its own, other than {RUN_ID_VARIABLE}")
        for name, action in self.actions.items():
            for guard in action.guards:
                self.check_names(name, guard.field, guard.only)
                if guard.created_by and (guard.created_by == name or guard.created_by not in self.actions):
                    raise ValueError(f"`created_by` of {name} must name another action")
        return self

    def check_names(self, action: str, field: str | None = None, reference: str | None = None) -> None:
        """Raises ValueError unless the category has this action, field and referenced input."""
        if action not in self.actions:
            raise ValueError(f"{self.name} has no action {action}, only {', '.join(self.actions)}")
        fields = self.actions[action].fields
        if field and field not in fields:
            raise ValueError(f"the action {action} has no field {field}, only {', '.join(fields)}")
        if reference and reference not in ("run_id", *(f"inputs.{name}" for name in self.inputs)):
            raise ValueError(f"{reference} is not among the inputs of {self.name}: {', '.join(self.inputs)}")


class InCategory(Stored):
    """A file in a category's folder. The catalog joins it to its category when it reads it."""

    _category: Category | None = PrivateAttr(default=None)

    @property
    def category(self) -> Category:
        assert self._category, "read protocols and providers through the catalog"
        return self._category

    def within(self, category: Category) -> Self:
        """A copy that knows its category. Raises ValueError if the two do not fit together."""
        self._check_against(category)
        joined = self.model_copy()
        joined._category = category
        return joined

    def _check_against(self, category: Category) -> None:
        raise NotImplementedError
