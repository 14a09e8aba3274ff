"""The bodies of requests and of answers, as `/openapi.json` describes them."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

_CLAIMS = ("who", "by", "as", "from", "user", "tenant", "role", "when")


class RequestBody(BaseModel):
    """A misspelt field is refused: an edit that was ignored would approve the call as it was."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_claims(cls, data: Any) -> Any:
        """Who speaks is the token's to say."""
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if name not in _CLAIMS}


class StartBody(RequestBody):
    agent: str | None = Field(None, description="May be left out if the server has one.")


class InputsBody(RequestBody):
    events: str = Field(
        description="Lines of an events file, with no `at`.", examples=['sense claim("A7", 250)']
    )


class DecisionBody(RequestBody):
    why: str = ""
    needs: Literal["approval", "confirmation"] | None = Field(
        None, description="Refuse with 409 unless the call still waits for this."
    )


class ApprovalBody(DecisionBody):
    args: list[Any] | dict[str, Any] | None = Field(
        None, description="Other arguments: all in order, or some by name."
    )


class EmptyBody(RequestBody):
    pass


class CancelBody(RequestBody):
    reason: str = Field("cancelled", validation_alias=AliasChoices("reason", "why"))


class FeedbackBody(RequestBody):
    rating: float = Field(examples=[1], allow_inf_nan=False)
    comment: str = ""
    about: int | None = Field(None, description="The id of a call or an ask.")


class UpgradeBody(RequestBody):
    """With no source, the run goes to its agent's file on the server, as that is now."""

    source: str | None = Field(None, validation_alias=AliasChoices("source", "program"))
    imports: dict[str, str] = Field({}, description="The files that the source imports, by name.")
    restart: list[str] = []
    drop: list[str] = []
    dry_run: bool = False


class ProblemBody(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str


class RecordBody(BaseModel, extra="allow"):
    """A line of `bdi run --json`, with the parts of its kind."""

    at: float
    cycle: int
    kind: str
    text: str


class TakenBody(BaseModel):
    records: list[RecordBody]
    taken: int = Field(description="Fewer than were sent only if one of them ended the run.")


class RecordsBody(BaseModel):
    records: list[RecordBody]
    last: int = Field(description="The number of the last record that this page covers.")
    next: int | None = Field(description="The `after` of the next page, if there is one.")


class PendingCallBody(BaseModel):
    id: int
    name: str
    args: list[Any]
    params: list[str]
    text: str
    deadline: float | None
    needs: Literal["approval", "confirmation"]


class RunBody(BaseModel, extra="allow"):
    """A run's state has all of `bdi status --json`. A list, and a user, get less."""

    id: str
    agent: str
    tenant: str
    created: str
    started_by: str
    status: str
    at: float
    pending: list[PendingCallBody]


class RunsBody(BaseModel):
    runs: list[RunBody]
    next: str | None = Field(description="The `after` of the next page, if there is one.")


class WaitingCallBody(PendingCallBody):
    run: str
    agent: str
    created: str = Field(description="When the run began, from which `deadline` counts.")
    started_by: str


class PendingBody(BaseModel):
    pending: list[WaitingCallBody]
    next: str | None = Field(description="The `after` of the next page, if there is one.")


class CallerBody(BaseModel):
    name: str
    role: str
    tenant: str
    agents: list[str]
