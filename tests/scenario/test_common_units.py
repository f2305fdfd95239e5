import itertools

import pytest

from linkwork import common_units, units

NAMES = ["m", "kg", "s", "A", "rad", "%", "", *common_units._UNITS]
COMPOUND = [
    "N*m/rad",
    "m/s^2/(rad)",
    "g*cm^2",
    "kg*m^2",
    "mN*m/A",
    "V*s",
    "deg/s",
    "rad/s",
    "/s",
    "N*m/deg",
    "N/mm",
    "N/m",
]


def test_they_convert_as_pint_does(monkeypatch):
    pairs = itertools.product([*filter(None, NAMES), *COMPOUND], NAMES + COMPOUND)
    quick = {pair: factor for pair in pairs if (factor := common_units.factor(*pair)) is not None}
    monkeypatch.setattr(common_units, "factor", lambda *_: None)
    assert len(quick) > 100
    for (found, wanted), factor in quick.items():
        assert factor == pytest.approx(units.to_si("key", f"1 {found}", wanted), rel=1e-15, abs=0), (found, wanted)
    for pair in (("deg", "rad"), ("cm", "m"), ("mm", "m"), ("ms", "s"), ("g", "kg"), ("%", ""), ("deg/s", "rad/s")):
        assert quick[pair] == units.to_si("key", f"1 {pair[0]}", pair[1])


@pytest.mark.parametrize(
    "pair",
    [
        ("Hz", "rad/s"),
        ("deg", ""),
        ("m", "s"),
        ("yd", "m"),
        ("m s", "m*s"),
        ("m^9", "m^9"),
        ("True*kg", "kg"),
        ("m", "m#x"),
        ("m", "1if m"),
    ],
)
def test_all_else_is_left_to_pint(pair):
    assert common_units.factor(*pair) is None
