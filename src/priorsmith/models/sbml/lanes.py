"""Arithmetic on eight points at once, which llvmlite turns into the processor's vector code.

Python runs once over `Lanes`, and what it does to them is recorded as a `Program`.
"""

import ctypes
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir

WIDTH = 8
INDEX, _REAL = ir.IntType(64), ir.DoubleType()
_REALS, _BITS = ir.VectorType(_REAL, WIDTH), ir.VectorType(INDEX, WIDTH)
_LN2_HIGH = 0.693145751953125  # has few digits, so its whole multiples are exact
_LN2_LOW = 1.4286068203094173e-06
_ROOT_OF_HALF = 0x3FE6A09E667F3BCD  # its bits


def _arithmetic(instruction: str, reflected: bool = False) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: "Lanes | float") -> "Lanes":
        pair = [self.code, self.program.lanes(other).code][:: -1 if reflected else 1]
        return self.emit(instruction, *pair, flags=["contract"])

    return method


def _comparison(relation: str) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: "Lanes | float") -> "Lanes":
        return self.emit("fcmp_ordered", relation, self.code, self.program.lanes(other).code)

    return method


@dataclass(frozen=True, eq=False)
class Lanes:
    """A number, or a truth value, for each point. No comparison with NaN holds."""

    program: "Program"
    code: Any

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", True)
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")
    equals = _comparison("==")

    def emit(self, instruction: str, *operands: Any, **options: Any) -> "Lanes":
        return Lanes(self.program, getattr(self.program.builder, instruction)(*operands, **options))

    def __and__(self, other: "Lanes") -> "Lanes":
        return self.emit("and_", self.code, other.code)

    def __or__(self, other: "Lanes") -> "Lanes":
        return self.emit("or_", self.code, other.code)

    def __invert__(self) -> "Lanes":
        return self.emit("not_", self.code)

    def __abs__(self) -> "Lanes":
        return self.apply("fabs")

    def choose(self, yes: "Lanes | float", no: "Lanes | float") -> "Lanes":
        return self.emit("select", self.code, *(self.program.lanes(x).code for x in (yes, no)))

    def any(self) -> Any:
        """One truth value for all lanes, as `Program.repeat` takes it."""
        builder, byte = self.program.builder, ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(self.code, byte), byte(0))

    def at_least(self, other: "Lanes | float") -> "Lanes":
        return (self < other).choose(other, self)

    def at_most(self, other: "Lanes | float") -> "Lanes":
        return (self > other).choose(other, self)

    def apply(self, function: str) -> "Lanes":
        """One of LLVM's own functions of one number."""
        module, name = self.program.module, f"llvm.{function}.v{WIDTH}f64"
        known = module.globals.get(name)
        callee = known or ir.Function(module, ir.FunctionType(_REALS, [_REALS]), name)
        return self.emit("call", callee, [self.code])

    def exp(self) -> "Lanes":
        """LLVM's own `exp` and `log` would take the lanes one by one."""
        vanishes = self < -700  # numbers that underflow would slow every lane
        x = vanishes.choose(0, self).at_most(710)
        twos = (x * (1 / math.log(2))).apply("rint")
        rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
        half = (twos * 0.5).apply("rint")
        series = rest._polynomial([1 / math.factorial(k) for k in range(14)])
        return vanishes.choose(0, series * half._power_of_two() * (twos - half)._power_of_two())

    def log(self) -> "Lanes":
        builder = self.program.builder
        bits = builder.bitcast(self.code, _BITS)
        twos = builder.ashr(builder.sub(bits, _whole(_ROOT_OF_HALF)), _whole(52))
        rest = self.emit("bitcast", builder.sub(bits, builder.shl(twos, _whole(52))), _REALS)
        ratio = (rest - 1) / (rest + 1)
        series = ratio * (ratio * ratio)._polynomial([2 / k for k in range(1, 23, 2)])
        usual = self.emit("sitofp", twos, _REALS) * math.log(2) + series
        special = self.equals(0).choose(-math.inf, (self < 0).choose(math.nan, self))
        return ((self > 0) & (self < math.inf)).choose(usual, special)

    def power(self, exponent: "Lanes") -> "Lanes":
        size = (exponent * abs(self).log()).exp()
        whole, even = (x.equals(x.apply("rint")) for x in (exponent, exponent * 0.5))
        sign = (self < 0).choose(even.choose(1, whole.choose(-1, math.nan)), 1)
        return exponent.equals(0).choose(1, sign * size)

    def _polynomial(self, coefficients: Sequence[float]) -> "Lanes":
        total = self.program.lanes(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total * self + coefficient
        return total

    def _power_of_two(self) -> "Lanes":
        builder = self.program.builder
        last_digits = builder.bitcast((self + (2.0**52 + 1023)).code, _BITS)
        return self.emit("bitcast", builder.shl(last_digits, _whole(52)), _REALS)


class Program:
    """A function of a `table` (rows, `points`), an array of `numbers` and a whole `limit`."""

    def __init__(self) -> None:
        self.module = ir.Module()
        kinds = [_REAL.as_pointer(), INDEX, _REAL.as_pointer(), INDEX]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), kinds), "run")
        self._table, self._points, self._numbers, self.limit = function.args
        self.builder = ir.IRBuilder(function.append_basic_block())

    def lanes(self, value: Lanes | float) -> Lanes:
        return value if isinstance(value, Lanes) else Lanes(self, _REALS([float(value)] * WIDTH))

    def number(self, index: Any) -> Lanes:
        """That entry of `numbers`, in every lane."""
        builder, lane = self.builder, ir.IntType(32)
        value = builder.load(builder.gep(self._numbers, [index]))
        first = builder.insert_element(_REALS(None), value, lane(0))
        return Lanes(self, builder.shuffle_vector(first, first, ir.VectorType(lane, WIDTH)(None)))

    def scratch(self, count: int) -> Any:
        """Room for `count` of `Lanes`. Ask for it before any loop."""
        return self.builder.alloca(_REALS, count)

    def load(self, address: Any) -> Lanes:
        return Lanes(self, self.builder.load(address, align=8))

    def store(self, address: Any, value: Lanes) -> None:
        self.builder.store(value.code, address, align=8)

    def each_block(self, body: Callable[[Callable[[int], Any]], None]) -> None:
        """`body` gets the address of each row, for one block of `WIDTH` points after another."""
        builder = self.builder

        def block(number: Any, _: list[Lanes]) -> tuple[list[Lanes], Any]:
            first = builder.mul(number, INDEX(WIDTH))

            def address(row: int) -> Any:
                place = builder.add(builder.mul(self._points, INDEX(row)), first)
                return builder.bitcast(builder.gep(self._table, [place]), _REALS.as_pointer())

            body(address)
            return [], builder.icmp_signed("<", builder.add(first, INDEX(WIDTH)), self._points)

        self.repeat(block, [])

    def repeat(
        self,
        body: Callable[[Any, list[Lanes]], tuple[list[Lanes], Any]],
        values: Sequence[Lanes],
        most: Any = None,
    ) -> list[Lanes]:
        """Replace `values` by `body(count, values)`, at least once and at `most` so many times.

        `body` also returns whether to go on, or None.
        """
        builder = self.builder
        before, loop = builder.block, builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        count, carried = builder.phi(INDEX), [builder.phi(_REALS) for _ in values]
        results, again = body(count, [Lanes(self, code) for code in carried])
        following = builder.add(count, INDEX(1))
        firsts = [INDEX(0), *(value.code for value in values)]
        laters = [following, *(value.code for value in results)]
        for code, first, later in zip([count, *carried], firsts, laters, strict=True):
            code.add_incoming(first, before)
            code.add_incoming(later, builder.block)
        if most is not None:
            room = builder.icmp_signed("<", following, most)
            again = room if again is None else builder.and_(again, room)
        builder.cbranch(again, loop, after := builder.append_basic_block())
        builder.position_at_end(after)
        return results

    def compile(self) -> Callable[[int, int, int, int], None]:
        """The function, which takes the arrays' addresses and lets other threads run."""
        self.builder.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            opt=1,
            jit=True,
        )
        engine = binding.create_mcjit_compiler(binding.parse_assembly(str(self.module)), machine)
        engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p, ctypes.c_int64] * 2)
        function: Any = signature(engine.get_function_address("run"))
        function.engine = engine  # which owns the machine code
        return function


def _whole(value: int) -> Any:
    return _BITS([value] * WIDTH)
