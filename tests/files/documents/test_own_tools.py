"""Translations that are full of each format's syntax, judged by the format's own tool."""

import re
import subprocess
from pathlib import Path

import pytest

from files.documents import test_xliff as xliff
from files.documents.stand_in import each_word, translated
from files.documents.test_app_catalogues import PROPERTIES

SCHEMAS = Path("/usr/share/php/Symfony/Component/Translation/Resources/schemas")  # Debian's copy
ANDROID = """\
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="plain">"  Don't wait"</string>
    <string name="styled">Hi <b><xliff:g id="who">%1$s</xliff:g></b>, save %2$d%%</string>
    <string name="html"><![CDATA[A <i>big</i> dog]]></string>
    <item type="string" name="item">An item</item>
    <string-array name="days"><item>Soon</item><item>@string/item</item></string-array>
    <plurals name="dogs">
        <item quantity="one">One dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
</resources>
"""
JAVA = """\
import java.net.*;
import java.util.*;

class Show {
    public static void main(String[] folder) throws Exception {
        var loader = new URLClassLoader(new URL[] {new URL(folder[0])});
        var bundle = ResourceBundle.getBundle("messages", Locale.FRENCH, loader);
        var out = new java.io.PrintStream(System.out, true, "UTF-8");
        out.println(java.text.MessageFormat.format(bundle.getString("welcome"), "Ada"));
        out.println(java.text.MessageFormat.format(bundle.getString("count"), 1));
        out.println(bundle.getString("long key"));
    }
}
"""

awkward = each_word(lambda word: f'@l\'{word}č "\\&"')


def call(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_aapt_compiles_android(tmp_path):
    (path := tmp_path / "values-cs/strings.xml").parent.mkdir()
    path.write_text(translated("strings.xml", ANDROID, awkward, "cs"), "utf-8")
    assert call("aapt2", "compile", path, "-o", tmp_path) == ""
    compiled = call("aapt2", "dump", "apc", next(tmp_path.glob("*.flat")))
    assert awkward("An item") in compiled
    assert re.findall(r"\b(one|few|many|other)=", compiled) == ["one", "few", "many", "other"]


def test_java_formats_properties(tmp_path):
    source = PROPERTIES + "count={0,choice,0#none|1#one}\n"
    french = translated("messages.properties", source, each_word("l'{}č".format), "fr")
    (tmp_path / "messages_fr.properties").write_text(french, "ascii")
    (tmp_path / "Show.java").write_text(JAVA)
    shown = call("java", "-XX:TieredStopAtLevel=1", tmp_path / "Show.java", f"{tmp_path.as_uri()}/")
    assert shown.splitlines() == [
        "l’Welcomeč, Ada!",
        "l’oneč",
        "l'Twoč l'linesč",
        "l'andč l'ač l'caféč",
    ]


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (
            "xliff-core-1.2-*.xsd",
            xliff.old(
                xliff.SEGMENTED.format("<note>A note</note>")
                + xliff.unit('A <g id="1">dog</g><x id="2" ctype="lb"/>runs', id="b")
            ),
        ),
        (
            "xliff-core-2.0.xsd",
            xliff.new(
                xliff.segments(
                    'A <pc id="1">dog</pc> <sm id="m" translate="no"/>Old',
                    'Tom<em startRef="m"/> runs',
                )
            ),
        ),
    ],
    ids=["1.2", "2.0"],
)
def test_xliff_is_valid_by_its_schema(schema, text, tmp_path):
    rules = next(SCHEMAS.glob(schema)).read_text("utf-8")
    local = re.sub(r'schemaLocation="[^"]*xml.xsd"', f'schemaLocation="{SCHEMAS}/xml.xsd"', rules)
    (tmp_path / "xliff.xsd").write_text(local, "utf-8")
    (tmp_path / "a.xlf").write_text(translated("a.xlf", text, awkward), "utf-8")
    command = "xmllint", "--nonet", "--noout", "--schema", tmp_path / "xliff.xsd"
    assert "validates" in call(*command, tmp_path / "a.xlf")
