import { describeProject } from "./project.js";

const project = (folder, backend) => ({
  files: {
    ".gitignore": ".venv\n__pycache__\n*.egg-info\n",
    "pyproject.toml": `[project]\nname = "calc"\nversion = "1.0"\nrequires-python = ">=3.9"\n${backend}`,
    [`${folder}calc/__init__.py`]: "def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(3, 2) == 5\n",
  },
  source: `${folder}calc/__init__.py`,
  failure: /assert 1 == 5/,
});

// For a flat layout, setuptools installs a finder module. For a src layout, hatchling installs a .pth file.
describeProject("a virtualenv with an editable install and pytest", {
  ...project("", '[build-system]\nrequires = ["setuptools>=64"]\nbuild-backend = "setuptools.build_meta"\n'),
  install: "/usr/bin/python3 -m venv .venv && .venv/bin/pip install -q -e . pytest",
  check: ".venv/bin/pytest -q",
  more: { installs: ". .venv/bin/activate && pip install -q six && python -c 'import six'" },
});

describeProject("uv", {
  ...project(
    "src/",
    '[dependency-groups]\ndev = ["pytest"]\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n',
  ),
  install: "uv sync --python /usr/bin/python3",
  check: "uv run pytest -q",
  more: { installs: "uv pip install six && .venv/bin/python -c 'import six'" },
});

// Poetry keeps the virtualenv in the user's cache, under a name that it derives from the checkout's path.
describeProject("Poetry", {
  ...project(
    "src/",
    '[tool.poetry.group.dev.dependencies]\npytest = "^8"\n[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n',
  ),
  install: "poetry install",
  check: "poetry run pytest -q",
  more: { adds: "poetry add six && poetry run python -c 'import six' && git checkout ." },
});
