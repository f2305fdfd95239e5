"""What the lab says about a Kanto."""

from linkwork.lab.guide import Guide, Words

GUIDE = Guide(
    to_try=Words(
        en="Raise the wind (wind.mean) or the delay (loop.delay) until the pole is lost. "
        "Then see whether another controller lasts longer, or give the pole a push.",
        ja="風速 wind.mean や遅れ loop.delay を上げて、どこまで竿燈を支えられるか試してみましょう。"
        "制御器を切り替えて比べたり、竿を押してみたりもできます。",
    ),
    to_look_for=Words(
        en="A pole that is carried must lean into a gust, and to make it lean the hand first runs downwind. "
        "In a strong wind the hand runs out of reach. The rigid pole stands on a fixed pivot, and a torque holds it.",
        ja="手で支える竿は、突風を受けると風上へ傾ける必要があり、そのために手はまず風下へ動きます。"
        "風が強いと、手の届く範囲を使い切ってしまいます。剛体のモデルでは支点は動かず、トルクで竿を支えます。",
    ),
    endings={
        "fallen": Words(
            en="The pole fell: it tilted further than the parameter fall allows. Try less wind or less delay.",
            ja="竿燈が倒れました。傾きが限界の角度 fall を超えました。風を弱めるか、遅れを短くしてみてください。",
        ),
        "out of reach": Words(
            en="The bearer ran out of room: to stay under the pole, his hand had to go beyond its reach. "
            "Try less wind, less delay or a longer reach.",
            ja="差し手が竿を追いきれず、手が届く範囲 reach の外に出ました。"
            "風を弱める、遅れを短くする、範囲を広げる、のいずれかを試してみてください。",
        ),
    },
    sliders=("wind.mean", "wind.intensity", "loop.delay", "reach", "torque.limit"),
    push=0.02,
    reach="reach",
)
