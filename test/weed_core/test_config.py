import pytest
from hypothesis import given
from hypothesis import strategies as st

from weed_core import config
from weed_core.errors import InputError
from weed_nav.settings import PlannerSettings

CLEAN = "body:\n  width_m: 0.5\n"


def load(tmp_path, content, *overrides):
    path = tmp_path / "my robot é.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return config.load(PlannerSettings, path, overrides)


@pytest.mark.parametrize(
    "content",
    [CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), f"---\n\n{CLEAN}\n"],
)
def test_files_as_people_save_them_give_the_same_settings(tmp_path, content):
    assert load(tmp_path, content).body.width_m == 0.5


def test_an_override_keeps_its_neighbours(tmp_path):
    body = load(tmp_path, CLEAN, "body.length_m=1e0").body
    assert (body.width_m, body.length_m) == (0.5, 1.0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body: {widht_m: 1}", r"unknown key body.widht_m \(did you mean body.width_m"),
        ("body: {width_m: -1}", "body.width_m.*> 0 and ≤ 10"),
        ("body: {width_m: .nan}", "body.width_m"),
        ("body: {width_m: yes}", "body.width_m"),
        ("body:\n  width_m: 0,5", "body.width_m"),
        ("body:\n  width_m: 1\n  width_m: 2", "line 3.*width_m is set twice"),
        ("body:\n\twidth_m: 1", "line 2"),
        ("- 1", "key: value"),
        (b"# \xe9\n", "UTF-8"),
        ("a: &a [1, 1]\nb: [" + "*a, " * 30 + "]", "24 aliases"),
        pytest.param("#" * (2 << 20), "limit", id="huge"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"my robot é.yaml.*{message}"):
        load(tmp_path, content)


@given(st.text(alphabet="bodywith_m.=:{}[]-&*!?01 \n", max_size=20))
def test_any_override_is_accepted_or_refused_with_a_message(text):
    try:
        values = config.with_dotted({}, config.parse_overrides([text]))
        assert isinstance(config.validate(PlannerSettings, values, "--set"), PlannerSettings)
    except InputError as error:
        assert "--set" in str(error)
