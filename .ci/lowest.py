"""Install the lowest version that pyproject.toml allows of each dependency, and use every route.

Run it from the root with the Python of .venv, whose torch it borrows: `python .ci/lowest.py DIR`.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import httpx
from loadtest.benchmark.served import serve
from openpyxl import Workbook

TEXT = "The dog sees 2 cats."
DOCUMENTS = {
    "a.txt": TEXT,
    "a.md": f"---\ntitle: A dog\n---\n\n# A dog\n\n{TEXT}[^1] $x$\n\n[^1]: A cat.\n",
    "a.html": f"<p>{TEXT}</p>",
    "a.json": f'{{"a": "{TEXT}", "b": "{{n, plural, one {{# dog}} other {{# dogs}}}}"}}',
    "a.yml": f"en:\n  a: {TEXT}\n",
    "a.pot": f'msgid "{TEXT}"\nmsgstr ""\n',
    "a.xml": f'<resources><string name="a">{TEXT}</string></resources>',
    "a.srt": f"1\n00:00:01,000 --> 00:00:02,000\n{TEXT}\n",
}


def install(folder: Path) -> None:
    wanted = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
    venv.create(folder, symlinks=True)
    # A second torch would be gigabytes, so its bound has to be the version that is pinned.
    torch, packages = distribution("torch"), sysconfig.get_path("purelib", vars={"base": folder})
    for name in {file.parts[0] for file in torch.files or ()} - {".."}:
        if not Path(packages, name).exists():
            Path(packages, name).symlink_to(str(torch.locate_file(name)))
    pins = [re.sub(r">=([\d.]+)[^;]*", r"==\1", each) for each in wanted]
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", "--only-binary", ":all:", *pins, "."], check=True)


def call_every_route(client: httpx.Client) -> None:
    schema = client.get("/openapi.json").json()
    for path, methods in schema["paths"].items():
        if "post" not in methods:
            if "{" not in path:
                require(client.get(path))
        elif json_body := methods["post"]["requestBody"]["content"].get("application/json"):
            body = schema["components"]["schemas"][json_body["schema"]["$ref"].split("/")[-1]]
            example: dict[str, Any] = body["examples"][0]
            if "messages" in example:
                require(client.post(path, json=example), 400)  # GPT-2 has no chat template
                continue
            require(client.post(path, json=example))
            if "stream" in body["properties"]:
                require(client.post(path, json=example | {"stream": True, "about": "the sea"}))
            require(client.post(path, json=[]), 400, 422)
        else:
            form = {"source": "en", "target": "de"}
            for name, content in DOCUMENTS.items():
                require(client.post(path, data=form, files={"file": (name, content)}))
    require(client.get("/docs"))


def require(response: httpx.Response, *refusals: int) -> None:
    is_whole = bool(refusals) or '"error":' not in response.text
    if response.status_code not in (refusals or [200]) or not is_whole:
        raise RuntimeError(f"{response.url} answered {response.status_code}: {response.text}")


def main(folder: Path) -> None:
    install(folder)
    os.environ.pop("PYTHONPATH", None)
    os.environ["HF_ASSETS_CACHE"] = str(folder / "assets")  # so that all is converted anew
    command = folder / "bin/twinserve"
    for words in ([], ["translate"], ["train"]):
        subprocess.run([command, *words, "--help"], check=True, stdout=subprocess.DEVNULL)
    with serve(command, "serve", "--device", "cpu") as server:
        call_every_route(server.client)
    flags = ["--translator", "google-t5/t5-small", "-s", "en", "-t", "de", "--column", "text"]
    book = Workbook()
    for cell in ("text", TEXT):
        book.active.append([cell])
    book.save(folder / "a.xlsx")
    subprocess.run([command, "translate", folder / "a.xlsx", *flags], check=True)
    print("The lowest versions answer every route.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
