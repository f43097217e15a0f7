"""The tracker's ten kinds of record, and the same generated ones for every run."""

import random
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from bench.paired.tasks import Ticket


class Record(BaseModel):
    filters: ClassVar[tuple[str, ...]] = ()  # the fields by which a list can be narrowed
    id: int


class Team(Record):
    name: str


class User(Record):
    filters = ("team_id", "login")
    login: str
    team_id: int


class Milestone(Record):
    filters = ("state",)
    title: str
    state: Literal["open", "closed"]


class Release(Record):
    filters = ("milestone_id",)
    version: str
    milestone_id: int


class Issue(Record):
    filters = ("state", "priority", "assignee_id", "milestone_id")
    title: str
    body: str
    state: Literal["open", "closed"]
    priority: Literal["low", "normal", "high"]
    labels: list[str]
    reporter_id: int
    assignee_id: int | None
    milestone_id: int | None


class Comment(Record):
    filters = ("issue_id", "author_id")
    issue_id: int
    author_id: int
    body: str


class PullRequest(Record):
    filters = ("state", "author_id", "issue_id")
    issue_id: int
    author_id: int
    state: Literal["open", "merged", "closed"]
    changed_lines: int


class Build(Record):
    filters = ("pull_request_id", "status")
    pull_request_id: int
    status: Literal["passed", "failed", "cancelled"]
    seconds: int


class Customer(Record):
    filters = ("plan",)
    name: str
    plan: Literal["free", "team", "enterprise"]
    seats: int


class SupportCase(Record):
    filters = ("state", "customer_id", "issue_id")
    customer_id: int
    issue_id: int
    state: Literal["open", "solved"]


Tables = dict[type[Record], dict[int, Record]]

_TEAMS = ("core", "docs", "packaging", "platform", "security", "support")
_COLOURS = ("amber", "cobalt", "coral", "indigo", "jade", "ochre", "slate", "umber")
_THINGS = ("anvil", "beacon", "comet", "delta", "ember", "fjord", "grove", "harbor", "islet")
_AREAS = ("The installer", "The manual", "The nightly build", "The website", "The type checker")
_FAULTS = ("is slow", "prints a warning", "fails", "is out of date", "needs too much memory")
_PLACES = ("on Windows", "on macOS", "behind a proxy", "in a container", "after an upgrade")
_REMARKS = ("I see this too.", "It does not happen here.", "Which version is this?", "It is still there.")
_USERS, _ISSUES, _PULL_REQUESTS, _CUSTOMERS = 45, 240, 110, 70


def generate(tickets: Sequence[Ticket]) -> Tables:
    """Task files hold answers that follow from this data, so any change here changes those."""
    dice, tables = random.Random(0), Tables()
    pick = dice.choice

    def any_of(count: int) -> int:
        return dice.randint(1, count)

    def add(kind: type[Record], **fields: Any) -> None:
        table = tables.setdefault(kind, {})
        record = kind(**{"id": len(table) + 1, **fields})
        table[record.id] = record

    def add_issue(**fields: Any) -> None:
        title = f"{pick(_AREAS)} {pick(_FAULTS)} {pick(_PLACES)}"
        generated = {
            "title": title,
            "body": f"{title}. It happened in {any_of(9)} of the last ten tries, and a retry did not help.",
            "state": pick(["open", "closed"]),
            "priority": pick(["low", "normal", "high"]),
            "labels": dice.sample(["bug", "docs", "performance", "question", "regression"], any_of(2)),
            "reporter_id": any_of(_USERS),
            "assignee_id": any_of(_USERS) if any_of(6) > 1 else None,
            "milestone_id": pick([None, any_of(8)]),
        }
        add(Issue, **generated | fields)

    names = [f"{colour}-{thing}" for colour in _COLOURS for thing in _THINGS]
    for name in _TEAMS:
        add(Team, name=name)
    for name in dice.sample(names, _USERS):
        add(User, login=f"{name}{any_of(99)}", team_id=any_of(len(_TEAMS)))
    for number in range(1, 9):
        add(Milestone, title=f"Sprint {number}", state="closed" if number < 6 else "open")
        add(Release, version=f"0.{number}.0", milestone_id=number)
    for _ in range(_ISSUES):
        add_issue()
    for _ in range(400):
        add(Comment, issue_id=any_of(_ISSUES), author_id=any_of(_USERS), body=pick(_REMARKS))
    for _ in range(_PULL_REQUESTS):
        people = {"issue_id": any_of(_ISSUES), "author_id": any_of(_USERS)}
        add(PullRequest, **people, state=pick(["open", "merged", "closed"]), changed_lines=any_of(900))
    for _ in range(300):
        status = pick(["passed", "passed", "failed", "cancelled"])
        add(Build, pull_request_id=any_of(_PULL_REQUESTS), status=status, seconds=any_of(1200))
    for name in dice.sample(names, _CUSTOMERS):
        add(Customer, name=name, plan=pick(["free", "team", "enterprise"]), seats=any_of(2000))
    for _ in range(320):
        links = {"customer_id": any_of(_CUSTOMERS), "issue_id": any_of(_ISSUES // 3)}
        add(SupportCase, **links, state=pick(["open", "solved"]))
    for ticket in tickets:  # last, so that they change none of the above
        add_issue(id=ticket.id, title=ticket.title, body=ticket.body, state="open", assignee_id=None)
        for body in ticket.comments:
            add(Comment, issue_id=ticket.id, author_id=any_of(_USERS), body=body)
    return tables
