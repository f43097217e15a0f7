import pytest

from pi_retype.tools.mcp import McpToolbox
from tests.tools.servers import servers_file


@pytest.fixture
async def front(project):
    opened = []

    def connect(**servers):
        opened.append(McpToolbox(servers_file(project, **servers), project))
        return opened[-1]

    yield connect
    for toolbox in opened:
        await toolbox.close()
