import asyncio

import pytest

from pi_retype.languages import LANGUAGES
from pi_retype.policy import Rejected, unwrap
from pi_retype.policy.rules import apply_rules
from tests.gateways import both_languages, gateway_in


def commented(code, language):
    return asyncio.run(apply_rules(code, {}, ["BAD"], "comment", LANGUAGES[language])).code


@pytest.mark.parametrize(
    "code",
    [
        "BAD()",
        "const a = await BAD() // why\nreturn a",
        "a()\nBAD() /* why */\nb()",
        "const é: Map<string, number> = new Map();\nBAD(é, () => { a(); });\nreturn é",
        "a();\nawait BAD(`x`, {y: 1});\nb();",
        "a()\r\nBAD()\r\nb()",
        "if (a) {\n  BAD()\n} else {\n  b()\n}",
        "for (const a of b) {\n  BAD(a);\n}",
        "list.map(async () => {\n  BAD();\n});",
        "const pattern = /[`{]/;\nBAD();",
        "// it's fine\nBAD(); // why\nb();",
    ],
)
def test_a_whole_typescript_statement_becomes_a_comment(code):
    line = next(line for line in code.split("\n") if "BAD" in line).lstrip()
    assert commented(code, "typescript") == code.replace(line, f"// {line}")


@pytest.mark.parametrize(
    "code",
    [
        'await sh(\n  "BAD"\n);',
        "run(\n  BAD,\n  other\n);",
        "const a = {\n  b: BAD\n};",
        "const text = `\nBAD();\n`;",
        "const text = `${`\nBAD();\n`}`;",
        'const text = "a\\\nBAD();\\\n";',
        "if (a)\n  BAD();\nb();",
        "if (a) b();\nelse\n  BAD();\nc();",
        "for (const a of b)\n  BAD();\nc();",
        "for await (const a of b)\n  BAD();\nc();",
        "while (a) // why\n  BAD();\nc();",
        "do\n  BAD();\nwhile (a);",
        "const f = () =>\n  BAD();\nc();",
        "label:\n  BAD();\nc();",
        "BAD()\n  .then(b);",
        "a\n  .BAD()\n  .c();",
        "a()\nBAD();\n[1].map(b);",
        "const a = 1 +\n  BAD\nb();",
        "if (BAD) {\n  a();\n}",
        "a(); BAD();",
        "BAD(); a();",
        "a()\nBAD();\n`b`;",
        "/*\n*/ BAD();",
        "const a = `\nBAD()//`; BAD()",
        "BAD();\nb(",
        "BAD(); /*\nb();\n*/",
        "BAD();\rb();",
        "BAD()\u2028b()",
    ],
)
def test_any_other_typescript_line_rejects_the_stage(code):
    with pytest.raises(Rejected, match=r"line \d contains `BAD`"):
        commented(code, "typescript")


@pytest.mark.parametrize("code", ["await BAD()", "if a:\n    BAD();\nb()", "a()\r\nBAD()  # why\r\nreturn 1"])
def test_a_whole_python_statement_becomes_pass(code):
    line = next(line for line in code.split("\n") if "BAD" in line).lstrip()
    assert commented(code, "python") == code.replace(line, f"pass  # {line}")


@pytest.mark.parametrize(
    "code",
    [
        'await sh(\n    "BAD"\n)',
        'text = """\nBAD()\n"""',
        "if a: BAD()\nelse: b()",
        "if BAD:\n    a()",
        "a(); BAD()",
        "a = \\\n    BAD()",
        "@BAD\ndef f(): pass",
        "BAD(",
    ],
)
def test_any_other_python_line_rejects_the_stage(code):
    with pytest.raises(Rejected, match=r"line \d contains `BAD`"):
        commented(code, "python")


@both_languages
async def test_the_reply_says_which_line_did_not_run(project, language):
    async with gateway_in(project, language, settings={"rules": ["touch"]}) as gateway:
        reply = await gateway.run('```\nawait sh("touch ran")\nreturn 1\n```')
    assert reply.text == "1\n[Line 2 did not run: the user's rules forbid `touch`.]"
    assert not (project / "ran").exists()


async def test_reject_runs_nothing_at_all(project):
    async with gateway_in(project, settings={"rules": ["BAD"], "ruleMode": "reject"}) as gateway:
        reply = await gateway.run('await sh("touch ran")\nBAD()')
    assert reply.text == "Nothing ran: line 2 contains `BAD`, which the user's rules forbid."
    assert not (project / "ran").exists()


async def test_a_match_in_texts_rejects_unless_rules_are_off():
    with pytest.raises(Rejected, match=r"texts\.script contains `BAD`"):
        await apply_rules("", {"script": "BAD()"}, ["BAD"], "comment", "python")
    assert (await apply_rules("BAD()", {"script": "BAD()"}, ["BAD"], "off", "python")).code == "BAD()"


@pytest.mark.parametrize("fence", ["```", "```ts", "\ufeff```python "])
def test_a_fence_goes_and_lines_keep_their_numbers(fence):
    assert unwrap(f"{fence}\na\nb\n```\n") == "\na\nb\n"


@pytest.mark.parametrize(
    ("rule", "code"), [("rm\xa0-rf", "rm -rf"), ("cafe\u0301", "café"), ("e", "e\u0301")]
)
async def test_a_rule_matches_however_unicode_spells_it(rule, code):
    with pytest.raises(Rejected):
        await apply_rules(code, {}, [rule], "reject", "python")
