"""The manual's links lead somewhere, and its reference pages say what the tables do."""
import re
import subprocess

from phones.binaries import PROJECT, binary

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), *PROJECT.glob("tests/**/README.md")])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """Each relative link, as the file and the anchor that it names."""
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    found = [(page, target, anchor) for page in PAGES for target, anchor in links(page)]
    assert len(found) > len(PAGES)
    assert not [f"{page.name}: {target.name}#{anchor}" for page, target, anchor in found
                if not target.exists() or (anchor and anchor not in anchors(target))]


def test_the_readme_lists_every_page():
    assert set(PROJECT.glob("docs/*.md")) <= {target for target, _ in links(PROJECT / "README.md")}


def test_pages_that_other_files_name_exist():
    files = [file for folder in PROJECT.iterdir() if folder.name not in ("build", ".git", "fixtures")
             for file in folder.rglob("*") if file.suffix in (".c", ".h", ".py", ".proto", ".conf", ".in", ".service")]
    named = {name for file in files
             for name in re.findall(r"(?m)(?:docs/|manual's |^\.IR? )([\w-]+\.md)", file.read_text())}
    assert named and named <= {page.name for page in PROJECT.glob("docs/*.md")}


def test_the_reference_pages_are_not_stale(tmp_path):
    subprocess.run([binary("jankd").parents[1] / "manual/write-reference", tmp_path], check=True)
    written = {page.name: page.read_text() for page in tmp_path.iterdir()}
    committed = {page.name: page.read_text() for page in PROJECT.glob("docs/*.md")
                 if page.read_text().startswith("<!-- Written by")}
    assert written and committed == written, "a table has changed: run ./run manual"
