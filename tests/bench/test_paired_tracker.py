"""The tracker through the real MCP client, and the shipped answers that follow from its data."""

from collections import Counter

import pytest
from mcp import Client

from bench.paired.tasks import read_tasks
from bench.paired.tracker.records import generate
from bench.paired.tracker.server import tracker_server
from tests.driver import ROOT

FILES = ("conversations.toml", "held-out.toml")
SHIPPED = {task.id: task for file in FILES for task in read_tasks(ROOT / "bench/tasks" / file)}


async def every(client, kind, **filters):
    records, cursor = {}, None
    while True:
        page = (await client.call_tool(f"list_{kind}s", {**filters, "cursor": cursor})).structured_content
        records |= {record["id"]: record for record in page["items"]}
        if not (cursor := page["next_cursor"]):
            return records


async def test_forty_tools_declare_their_results_and_lists_come_in_pages():
    async with Client(tracker_server(generate([]))) as client:
        tools = (await client.list_tools()).tools
        assert len(tools) == 40 and all(tool.output_schema["properties"] for tool in tools)
        assert len((await client.call_tool("list_issues", {})).structured_content["items"]) == 25
        assert list(await every(client, "issue")) == list(range(1, 241))

        made = (await client.call_tool("create_team", {"name": "new"})).structured_content
        await client.call_tool("update_team", {"id": made["id"], "name": "renamed"})
        assert (await every(client, "team"))[made["id"]]["name"] == "renamed"
        for tool, arguments, message in [
            ("get_issue", {"id": 999}, "There is no issue 999"),
            ("list_issues", {"cursor": "2"}, "is not a cursor"),
            ("list_issues", {"state": "shut"}, "'open' or 'closed'"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and message in result.content[0].text


async def seats_affected(client):
    issues, users = await every(client, "issue", state="open"), await every(client, "user")
    customers = await every(client, "customer", plan="enterprise")
    cases = await every(client, "support_case", state="open")
    seats = Counter()
    for issue, customer in {(case["issue_id"], case["customer_id"]) for case in cases.values()}:
        if issue in issues and customer in customers:
            seats[issue] += customers[customer]["seats"]
    logins = {None: "-"} | {id: user["login"] for id, user in users.items()}
    return [f"{id} {count} {logins[issues[id]['assignee_id']]}" for id, count in seats.most_common(5)]


async def workload(client):
    users, teams = await every(client, "user"), await every(client, "team")
    issues = await every(client, "issue", state="open", priority="high")
    assignees = [users[issue["assignee_id"]] for issue in issues.values() if issue["assignee_id"]]
    counts = Counter(teams[user["team_id"]]["name"] for user in assignees)
    return [f"{team} {count}" for team, count in sorted(counts.items())]


async def build_seconds(client):
    issues, merged = await every(client, "issue"), await every(client, "pull_request", state="merged")
    milestones, seconds = await every(client, "milestone", state="open"), Counter()
    for build in (await every(client, "build", status="failed")).values():
        if pull_request := merged.get(build["pull_request_id"]):
            seconds[issues[pull_request["issue_id"]]["milestone_id"]] += build["seconds"]
    return [f"{milestone['title']} {seconds[id]}" for id, milestone in milestones.items()]


async def failing_pull_requests(client):
    users, pull_requests = await every(client, "user"), await every(client, "pull_request", state="open")
    latest = {build["pull_request_id"]: build["status"] for build in (await every(client, "build")).values()}
    failing = [each for id, each in pull_requests.items() if latest.get(id) == "failed"]
    return [f"{each['id']} {users[each['author_id']]['login']}" for each in failing]


async def held_out_join(client):
    """Whoever tunes Retype should not read this function."""
    issues, releases = await every(client, "issue", state="closed"), await every(client, "release")
    cases = (await every(client, "support_case", state="open")).values()
    counts = Counter(issues[case["issue_id"]]["milestone_id"] for case in cases if case["issue_id"] in issues)
    return [f"{release['version']} {counts[release['milestone_id']]}" for release in releases.values()]


@pytest.mark.parametrize(
    ("task", "path", "join"),
    [
        ("tracker-join", "affected.txt", seats_affected),
        ("click-cleanup", "workload.txt", workload),
        ("mistune-hardening", "wasted.txt", build_seconds),
        ("tomlkit-strictness", "failing.txt", failing_pull_requests),
        ("sqlparse-upkeep", "good-news.txt", held_out_join),
    ],
)
async def test_a_shipped_answer_is_what_the_tools_give(task, path, join):
    [answer] = [each.answer for each in SHIPPED[task].request if each.answer and each.answer.path == path]
    async with Client(tracker_server(generate(SHIPPED[task].ticket))) as client:
        assert await join(client) == list(answer.lines)
