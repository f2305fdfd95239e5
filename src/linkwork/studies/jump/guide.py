"""What the lab says about a jumper that runs live."""

# ruff: noqa: RUF001  # Japanese has its own brackets and colons.

from linkwork.lab.guide import Guide, Words
from linkwork.studies.jump.kimura import MOST_TORQUE, TOO_STRONG
from linkwork.studies.jump.original.exact import TAKE_OFF

GUIDE = Guide(
    to_try=Words(
        en="Change a gain P (1 is the ankle, 2 the knee, 3 the hip), and reset to jump again. "
        "On the body with a foot, change its strength, or lengthen the delay until it cannot land.",
        ja="ゲイン P（1 は足首、2 は膝、3 は股関節）を変え、リセットしてもう一度跳ばせてみましょう。"
        "足のあるモデルでは、筋力を変えたり、着地できなくなるまで遅れを長くしたりしてみてください。",
    ),
    to_look_for=Words(
        en="The body speeds up as long as the ground's force is more than its weight. "
        "A good jump leaves the ground straight and fast, with little sideways speed.",
        ja="床反力が体重を上回っている間、体は上向きに加速します。"
        "体が伸び、横にぶれずに速く離地できれば、よい跳躍です。",
    ),
    endings={
        TAKE_OFF: Words(
            en="It took off: its upward speed has reached its peak. Kimura's model ends there, and has no flight.",
            ja="離地しました。上向きの速さが最大になった瞬間です。木村のモデルはここまでで、空中の動きは扱いません。",
        ),
        TOO_STRONG: Words(
            en=f"The jump failed: a joint's torque passed the limit of {MOST_TORQUE:,.0f} N·m. Lower the gains.",
            ja=f"関節トルクが上限の {MOST_TORQUE:,.0f} N·m を超えたため、跳躍は失敗です。ゲインを下げてください。",
        ),
        "fallen": Words(
            en="It fell: a knee, the hip or the shoulder came down near the ground.",
            ja="転倒しました。膝、腰、肩のいずれかが地面の近くまで下がりました。",
        ),
    },
    sliders=("P1", "P2", "P3", "D1", "strength", "loop.delay", "plan.P2", "plan.P3"),
)
