"""Hydra's own flags."""

import pytest


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m experiment=headline --cfg job", "Leave out -m"),
        ("-m experiment=headline --info", "Leave out -m"),
        ("--cfg job --info", "--cfg and --info cannot be combined"),
        ("--resolve", "--resolve needs --cfg job"),
    ],
)
def test_flags_that_do_not_go_together_are_refused_in_one_line(wbm, flags, message):
    code, printed = wbm("train", *flags.split())
    assert code == 1 and message in printed and len(printed.splitlines()) == 1


def test_the_config_of_an_experiment_is_shown(wbm):
    code, printed = wbm("train", "experiment=headline", "--cfg", "job")
    assert code == 0 and "grids:" in printed
