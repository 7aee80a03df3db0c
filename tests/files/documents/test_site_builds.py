"""The sample sites after translation, built by their own tools."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from files.documents.sample_sites import PAGES, translated_page, write_sites
from files.documents.stand_in import each_word

COMPILE = """
import {readFileSync} from 'node:fs';
import {compile} from '@mdx-js/mdx';
import directive from 'remark-directive';
import frontmatter from 'remark-frontmatter';
import gfm from 'remark-gfm';
const remarkPlugins = [frontmatter, gfm, directive];
console.log(String(await compile(readFileSync(process.argv[1]), {remarkPlugins})));
"""
# It writes what would be syntax, if nothing escaped it.
awkward = each_word(lambda word: f"{word}ž <3 *" if word in ("work", "them") else f"{word}ž")


@pytest.fixture
def sites(tmp_path):
    write_sites(tmp_path / "en")
    write_sites(tmp_path / "de")
    for page in PAGES:
        (tmp_path / "de" / page).write_text(translated_page(tmp_path / "en" / page, awkward))
    return tmp_path / "en", tmp_path / "de"


def test_mkdocs_builds_the_same_elements_and_finds_every_anchor(sites):
    pytest.importorskip("material")
    pages = []
    for folder in sites:
        command = [sys.executable, "-m", "mkdocs", "build", "--strict"]
        subprocess.run(command, cwd=folder / "mkdocs", check=True)
        built = (folder / "mkdocs/site/index.html").read_text()
        pages.append(built[built.index("<article") : built.index("</article>")])
    english, german = (re.findall(r'<\w+|(?:class|id|href)="[^"]*"', page) for page in pages)
    assert german == english
    assert "Savež yourž workž &lt;3 *." in pages[1]


def test_mdx_compiles_to_the_same_components(sites):
    if not (packages := os.environ.get("TWINSERVE_TEST_NPM")):
        pytest.skip("TWINSERVE_TEST_NPM names no folder with the MDX compiler: see .ci/run")
    programs = [
        subprocess.check_output(
            ["node", "--input-type=module", "-e", COMPILE, folder / "docusaurus/docs/install.mdx"],
            cwd=Path(packages),
            text=True,
        )
        for folder in sites
    ]
    english, german = (re.findall(r"_jsxs?\(([\w.]+)", program) for program in programs)
    assert german == english
    assert "Savež yourž workž <3 *" in programs[1]
