"""Input that is far too large is refused, within a cap on memory and processor time."""

import gzip
import io
import json
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support import toy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def refusal(*arguments):
    process = toy.spawn(*arguments, preexec_fn=capped)
    _, err = process.communicate(timeout=240)
    assert process.returncode == 2, err
    return err


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(35))
DOUBLING = {"V0": "xx"} | {f"V{n + 1}": f"{{V{n}}}{{V{n}}}" for n in range(60)}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("aliases.yaml", ALIASES, "100,000"),
        ("deep.json", '{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "deep"),
        ("large.yaml", "# padding\n" * 200_000, "1 MiB"),
        (
            "variables.json",
            json.dumps({"extends": "demo", "variables": DOUBLING}),
            "expand too far",
        ),
    ],
    ids=["aliases", "deep", "large", "variables"],
)
def test_configs(name, text, cause):
    Path(name).write_text(text)
    assert cause in refusal("check", name)


def test_an_archive_that_claims_to_be_huge():
    member = tarfile.TarInfo("UD_Test-A/x-ud-train.conllu")
    member.size = 2**40
    Path("mirror/ud").mkdir(parents=True)
    with gzip.open("mirror/ud/UD_Test-A-r2.16.tar.gz", "wb") as file:
        file.write(member.tobuf() + bytes(io.DEFAULT_BUFFER_SIZE))
    assert "over the limit" in refusal("download", "ud:Test-A")
