import re
import tomllib

import numpy as np
import pytest

from enmhw import InputError, profile
from tests.support import cli


def test_the_built_in_robots():
    assert profile.names() == ["alvik", "diy-uno", "epuck2", "khepera1", "khepera2", "khepera4"]


@pytest.mark.parametrize("name", profile.names())
def test_a_written_profile_reads_back(name, tmp_path):
    (path := tmp_path / f"{name}.toml").write_text(profile.dumps(profile.find_profile(name)))
    assert profile.find_profile(path) == profile.find_profile(name.upper())


@pytest.mark.parametrize("name", profile.names())
def test_values_and_readings_are_inverse(name):
    values = np.linspace(0, 1, 21)
    for kind in profile.find_profile(name).kinds.values():
        assert kind.value(kind.reading(values)) == pytest.approx(values)


def test_a_printed_profile_can_be_saved_as_windows_does(tmp_path):
    text = cli("robots", "diy-uno").stdout
    (path := tmp_path / "diy-uno.TOML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert profile.find_profile(path) == profile.find_profile("diy-uno")
    assert tomllib.loads(text)["onboard"]["button"] == 2


def test_a_base_supplies_what_is_left_out(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'base = "epuck2"\nsensors.p3.gain = 1.5\nwheels.left.gain = -1'
    )
    mine = profile.find_profile(path)
    assert (mine.name, mine.sensors["p3"].gain, mine.sensors["p3"].bearing) == ("mine", 1.5, -17)
    assert mine.wheels.pair == (profile.Wheel(0, -1), profile.Wheel(1, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("radius = 0", "radius is 0"),
        ("radius = nan", "radius is NaN"),
        ("radious = 3", "radious is not a known key"),
        ("wheels.right.channel = 0", "both wheels have the channel 0"),
        ("sensors.d0.channel = 1", "the channel 1 of N is used twice"),
        ("sensors.d0.channel = 6", "they run from 0 to 5"),
        ('sensors.d0.kind = "shrap"', 'did you mean "sharp"'),
        ("sensors.d0.gain = 0.01", "0 if it is dead"),
        ('sensors."a*/" = { kind = "sharp", channel = 5 }', "cannot name an input"),
        ('sensors.Left = { kind = "sharp", channel = 5 }', "cannot name an input"),
        ("kinds.sharp.far = 400", "the curve must reach"),
        ("kinds.sharp.curve = [[0, 1], [100, 9], [300, 5]]", "only rise or fall"),
        ("kinds.sharp.ends = [0, 1]", 'needs "ends" or'),
        ('derived.x = { mean = ["d9"] }', 'derived from "d9"'),
        ('derived.x = { mean = ["x"] }', 'derived from "x"'),
        ('derived.x = { median = ["d0"] }', 'should have "mean", "any" or "steps"'),
        ("onboard.button = 5", "the pin 5 is used twice"),
        ("onboard.button = 13", "cannot be on pin 13"),
        (
            "onboard.bridges = [{pwm=12, forward=7, backward=8}, {pwm=6, forward=4, backward=10}]",
            "3, 5, 6, 9, 10 or 11",
        ),
        ("radius = ", "not valid TOML"),
    ],
)
def test_a_faulty_profile_is_refused_by_its_cause(change, message, tmp_path):
    (path := tmp_path / "mine.toml").write_text(f'base = "diy-uno"\n{change}\n')
    with pytest.raises(InputError, match=f"mine.toml: .*{re.escape(message)}"):
        profile.find_profile(path)
