import importlib
import pickle
from dataclasses import replace

import numpy as np
import pytest

import enmhw
from enmhw import Dice, InputError
from enmhw.sim.episodes import Episodes
from enmhw.sim.rollout import fitness
from enmhw.sim.tasks import resolve, task_for
from tests.support import ROOT, cli

THERMOSTAT, BEAM = (ROOT / "examples" / name for name in ("thermostat.py", "ball_and_beam.py"))
RETURN = "return [self.wanted - self.room, self.outside], comfort / self.steps, self.room < 5"


def variant(tmp_path, old, new, example=THERMOSTAT):
    """An edited example, and the number of the line where the edit ends."""
    before, found, after = example.read_text().partition(old)
    assert found
    (tmp_path / "mine.py").write_text(before + new + after)
    return str(tmp_path / "mine.py"), (before + new).count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("actions[0]", "actions[1]", "IndexError: index 1 is out of bounds"),
        ("self.dice.normal(0, 0.05)", "self.dice.normal(0, 0.05, 3)", "TypeError: .*arguments"),
        ("import numpy as np", "import nupmy as np", "ModuleNotFoundError: No module named 'nupmy'"),
        ("steps = 40", "steps = = 40", "SyntaxError"),
        ("steps = 40", "raise SystemExit(0)", "SystemExit"),
        ("raw=(0, 255)", "raw=(255, 0)", '"heater": the raw range .255, 0. must ascend'),
        (RETURN, "return np.c_[self.room, self.room], comfort, False", r"shape \(37, 2\), not \(2, 37\)"),
        (RETURN, "return [self.room, 3.0], comfort, False", "rows differ in length"),
        (
            RETURN,
            "return [self.room, self.room * np.nan], comfort, False",
            'nan in the input "outside", at step 1',
        ),
        (RETURN, "return [self.room, self.room], comfort * np.inf, False", "inf in rewards"),
        (RETURN, "return [self.room, self.room], comfort[:, None], False", r"rewards of the shape \(37, 1\)"),
        (RETURN, "return [self.room, self.room], None, False", "rewards that are not numbers"),
        (RETURN, "return [self.room, self.room], comfort", "must return three things"),
        ("goal = 0.7", "architecture = lambda self: self.layered(2, 'Tanh', recurrent=True)", 'mean "tanh"'),
    ],
)
def test_a_fault_is_reported_at_its_own_line(old, new, message, tmp_path):
    path, line = variant(tmp_path, old, new)
    with pytest.raises(InputError, match=f"mine.py, line {line}: .*{message}"):
        enmhw.task(f"{path}:Thermostat").architecture()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps = 40", "", "needs `steps`"),
        ("actions[0]", "actions[:, 0]", "gives every episode the first one's actions"),
        ("value=(0, 1)),)", "value=(0, 1)))", "needs `outputs`, a tuple"),
        ("def step(", "def stpe(", "abstract method"),
        ("Dice(keys)", "Dice(keys); self.steps = 0", "changed `steps`"),
        ("class Thermostat(Task)", "class Thermostats(Task)", 'did you mean "Thermostats"'),
    ],
)
def test_an_incomplete_class_is_refused(old, new, message, tmp_path):
    with pytest.raises(InputError, match=f"mine.py.*{message}"):
        enmhw.task(f"{variant(tmp_path, old, new)[0]}:Thermostat")


def test_chance_that_no_key_decides_is_pointed_out(tmp_path, caplog):
    enmhw.task(str(THERMOSTAT))
    assert not caplog.text
    enmhw.task(variant(tmp_path, "self.dice.normal(0, 0.05)", "np.random.normal(0, 0.05)")[0])
    assert "enmhw.Dice(keys)" in caplog.text


def test_settings_need_a_dataclass(tmp_path):
    with pytest.raises(InputError, match="fields of a @dataclass"):
        enmhw.task(variant(tmp_path, "@dataclass", "")[0], power=2)


def test_a_task_that_a_script_imports_goes_to_a_board_and_to_the_command_line(monkeypatch):
    monkeypatch.syspath_prepend(THERMOSTAT.parent)
    kind = importlib.import_module("thermostat").Thermostat
    with pytest.raises(InputError, match=r"as in Thermostat\(\)"):
        enmhw.evolve(kind)
    best = enmhw.evolve(kind(power=2.5), generations=1).best
    assert resolve(str(THERMOSTAT), best).power == 2.5
    with enmhw.connect(best) as board:
        assert enmhw.verify(best, board, task=kind(power=2.5), steps=100).closed_loop_steps >= 40
    assert enmhw.compile(best, task=kind(power=2.5)).accuracy.fitness


def test_a_fault_that_shows_only_in_a_search_is_reported_too(tmp_path):
    path, line = variant(tmp_path, "actions[0]", "actions[0] * (1 // (len(self.room) < 100))")
    with pytest.raises(InputError, match=f"line {line}: ZeroDivisionError"):
        enmhw.evolve(path, generations=2)


def test_an_ended_episode_may_hold_anything(tmp_path):
    path, _ = variant(
        tmp_path,
        RETURN,
        "return [self.room * np.where(self.outside < 0, np.nan, 1)] * 2, 1, self.outside < 0",
    )
    task = enmhw.task(path)
    assert fitness(task.architecture(), task).mean == pytest.approx(0.4 * 1 + 0.6 * 40, abs=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sin(0.5 * actions[0])", "np.arctan(actions[0])", "line {line}: TypingError"),
        ("0.9, ROWS", "0.9, ROWS - 1", r"writes state\[4\], but there are 4 rows"),
        ("/ c.steps", "* np.sqrt(state[PLACE])", r"line \d+: BallAndBeam.step returned nan in rewards"),
    ],
)
def test_a_broken_kernel_is_reported(old, new, message, tmp_path):
    path, line = variant(tmp_path, old, new, BEAM)
    with pytest.raises(InputError, match="mine.py.*" + message.format(line=line)):
        enmhw.task(path)


def test_settings_survive_a_trip_to_another_process_and_a_controller_file(monkeypatch):
    task = enmhw.task(f"{THERMOSTAT}:Thermostat", power="2.5")
    network = task.architecture()
    assert fitness(network, pickle.loads(pickle.dumps(task)), 8) == fitness(network, task, 8)
    monkeypatch.chdir(THERMOSTAT.parent)
    assert resolve("thermostat.py", network).power == 2.5


def test_a_controller_file_cannot_make_code_run(tmp_path):
    path, _ = variant(tmp_path, "import numpy as np", "import numpy as np; open('ran', 'w')")
    network = enmhw.task(str(THERMOSTAT)).architecture()
    network = replace(network, synapses=network.synapses[-1:], task=f"{path}:Thermostat")
    enmhw.save(network, tmp_path / "net.json")
    assert "--task" in cli("evaluate", "net.json", status=2, cwd=tmp_path).stderr
    assert "Fitness is not checked" in cli("generate", "net.json", "-o", "c", cwd=tmp_path).stderr
    assert not (tmp_path / "ran").exists()
    cli("evaluate", "net.json", "--task", path, "--episodes", 4, cwd=tmp_path)
    assert (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="is code"):
        task_for(replace(network, task="GYM:mine:World-v0"))


def test_dice_depend_on_the_key_alone():
    keys = Episodes(20_000).keys()
    dice, alone = Dice(keys), Dice(keys[7:8])
    first, second = dice.uniform(2, 4), dice.normal(1, 3)
    assert (first[7], second[7]) == pytest.approx((alone.uniform(2, 4)[0], alone.normal(1, 3)[0]))
    assert (first.min(), first.max(), first.mean()) == pytest.approx((2, 4, 3), abs=0.02)
    assert (second.mean(), second.std(), np.corrcoef(first, second)[0, 1]) == pytest.approx(
        (1, 3, 0), abs=0.06
    )
