"""Office files over time, with a plain function in the translator's place."""

import io
import shutil
import subprocess
import zipfile

import pytest

from files.documents.stand_in import shout, slotted, spelt
from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.formats import MAX_ARCHIVE_BYTES, open_document
from twinserve_models.files.documents.updates.record import Record, parse_record
from twinserve_models.files.documents.updates.report import faults_of
from twinserve_models.files.documents.updates.update import Earlier, Update

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def packed(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def unpacked(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def converted(content, suffix, into, folder):
    """As LibreOffice saves it."""
    (source := folder / f"file{suffix}").write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", into, "--outdir", folder / "out"]
    subprocess.run([*command, source], check=True, capture_output=True)
    return (folder / "out" / f"file.{into.partition(':')[0]}").read_bytes()


class Output:
    def __init__(self, name, source, translate=shout):
        self.name, self.translate, self.content, self.record = name, translate, None, Record()
        self.update(source)

    def edit(self, old, new):
        parts = unpacked(self.content)
        assert any(old.encode() in part for part in parts.values())
        self.content = packed({k: v.replace(old.encode(), new.encode()) for k, v in parts.items()})
        return self

    def update(self, source):
        self.source = source
        saved, earlier, update = self._plan(source)
        batch = Batch(saved.document, "en", [update])
        self.asked = [spelt(question.text) for question in batch.questions]
        answers = {
            question: Answer(slotted(self.translate(text), question.text))
            for question, text in zip(batch.questions, self.asked, strict=True)
        }
        output = batch.write("de", answers)
        self.content = earlier.edited(output.text) if earlier else saved.encode(output.text)
        self.record = parse_record(output.record.spell().decode(), "record")
        self.findings = [(finding.kind, finding.text) for finding in output.findings]
        self.retired = [each.translation for each in self.record.retired]
        return self

    def faults(self, source=None):
        return [(each.kind, each.text) for each in faults_of(self._plan(source or self.source)[2])]

    @property
    def values(self):
        return [entry.value for entry in self._plan(self.source)[1].document.entries]

    def part(self, name):
        return unpacked(self.content)[name].decode()

    def _plan(self, source):
        saved, earlier = open_document(source, self.name, limit=MAX_ARCHIVE_BYTES), None
        if self.content:
            earlier = open_document(
                self.content, self.name, None, saved.document, MAX_ARCHIVE_BYTES
            )
        update = Update(saved.document, "de", earlier and Earlier(earlier.document, self.record))
        return saved, earlier, update
