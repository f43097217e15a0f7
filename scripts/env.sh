# Source this from bash to put the tools that scripts/setup installs on the PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH="$root/.venv/bin:$root/.tools/conda/bin:$root/.tools/bin:$root/node_modules/.bin:$PATH"
unset PYTHONDONTWRITEBYTECODE # many images set it, and each process of each test would compile its imports again
