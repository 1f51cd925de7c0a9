"""Programs go by an error's code and parameters, so each error has them and they stay."""

import pytest
from error_codes import Source, listed_codes, read_source


@pytest.fixture(scope="module")
def source():
    return read_source()


def test_every_error_is_made_from_a_message(source):
    found = source.errors_without_code()
    assert not found, "Pass a `Message`, or a name that is annotated as one:\n" + "\n".join(found)


def test_the_names_of_parameters_are_written_out(source):
    assert source.unreadable_messages() == []


def test_a_code_always_has_the_same_parameters(source):
    assert {code: uses for code, uses in source.codes().items() if len(uses) > 1} == {}


def test_no_listed_code_is_gone(source):
    assert listed_codes() - set(source.codes()) == set()


def test_every_code_is_listed(source):
    assert set(source.codes()) - listed_codes() == set(), "Run: python tests/error_codes.py"


PRELUDE = """
class RefusedError(RewindError): ...
class WordedError(RefusedError):
    def __init__(self, path): super().__init__(Message("worded", "{path}", path=path))
def coded() -> Message: ...
def plain() -> str: ...
SHARED = Message("shared", "Text.")
def work(typed: Message, untyped: str):
"""


@pytest.mark.parametrize(
    ("line", "is_coded"),
    [
        ("raise RefusedError(Message('a', 'Text.'), 'A hint.')", True),
        ("text = coded(); raise RefusedError(text)", True),
        ("raise RefusedError(SHARED if untyped else typed)", True),
        ("raise WordedError(untyped)", True),
        ("for is_made, text in [(True, SHARED)]: raise RefusedError(text)", True),
        ("raise RefusedError('Text.')", False),
        ("return errors.RefusedError(message=f'{typed}')", False),
        ("raise RefusedError(typed + '.')", False),
        ("raise RefusedError(plain())", False),
        ("raise RefusedError(typed if typed else untyped)", False),
        ("text = coded(); text += '.'; raise RefusedError(text)", False),
        ("for is_made, text in [(True, SHARED), (True, 'Text.')]: raise RefusedError(text)", False),
    ],
)
def test_the_reader_tells_a_message_from_plain_text(line, is_coded):
    found = Source({"example.py": f"{PRELUDE}    {line}"}).errors_without_code()
    assert found == ([] if is_coded else ["example.py:9"])


def test_the_reader_sees_parameters_that_differ_or_are_hidden():
    source = Source({"example.py": "Message('a', '', x=1)\nMessage('a', '', y=1)\nMessage('a', '', **more)"})
    assert source.codes() == {"a": {("x",): "example.py:1", ("y",): "example.py:2"}}
    assert source.unreadable_messages() == ["example.py:3"]
