import asyncio

from pi_retype import Retype


def stock(item: str) -> int:
    return {"apples": 4, "pears": 7}[item]


async def main() -> None:
    async with Retype([stock], language="python") as retype:
        print([tool["name"] for tool in await retype.declarations("anthropic")])
        print((await retype.run('return (await tools.stock(item="pears")).data * 2')).text)


asyncio.run(main())
