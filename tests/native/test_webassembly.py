"""The choice between LLVM's optimiser and the browser's. The kernels themselves run in `tests/lab/`."""

import pytest

from linkwork.native.targets.webassembly import BROWSER, most_locals

# A type section, and then the code of two functions: with 3 locals, and with 50,000 and 2.
MODULE = bytes.fromhex("0061736d01000000 0104 01600000 0a0f 02 04 01037f0b 08 02d086037c027f0b")


def test_the_locals_of_each_function_are_counted():
    assert most_locals(MODULE) == 50_002


@pytest.mark.parametrize(
    ("lines", "code", "efforts"),
    [(9, MODULE, [2]), (10**5, MODULE, [0, 2]), (10**5, MODULE.replace(b"\x86\x03", b"\x86\x02"), [0])],
)
def test_only_a_long_kernel_that_a_browser_accepts_is_left_unoptimised(lines, code, efforts):
    tried = []
    BROWSER.compiled("\n" * lines, lambda effort: tried.append(effort) or code, hasty=False)
    assert tried == efforts
