"""Estimates the speed of the matrix multiplications in f32, f16 and int8 on a Cortex-A76 and a Cortex-A72.

usage: arm_cycles.py [BUILD]

BUILD is the folder that tools/test-arm builds, build-arm by default. qemu-user lists the instructions that
one multiplication executes, and llvm-mca schedules them. It takes every load to hit the L1 cache, and every
branch to be predicted.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

MCA = ["llvm-mca-19", "-mtriple=aarch64", "-all-views=false", "-summary-view"]
# For "cortex-a76", LLVM uses its model of the older Cortex-A57. The Neoverse N1 has the A76's pipeline.
MODELS = {"cortex-a76": "neoverse-n1", "cortex-a72": "cortex-a72"}
ROWS = 12
SIZES = [(32, 32), (64, 64), (256, 64)]
TYPES = {"cortex-a76": ["f32", "f16", "int8"], "cortex-a72": ["f32", "int8"]}
PRODUCTS = {r"fmla.*\.4s": 4, r"fmla.*\.8h": 8, "sdot": 16, r"smull2?\s+v": 8}
SYSROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ocellus/arm64"


def output_of(command: list[str], text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


class Program:
    def __init__(self, path: Path) -> None:
        self.path = path
        listing = output_of(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", str(path)])
        self.marker = int(re.findall(r"^(\w+) <trace_marker>:", listing, re.MULTILINE)[0], 16)
        self.instructions = {}
        for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.MULTILINE):
            plain = re.sub(r"\w+ <.*", "0", text.split("//")[0])
            # llvm-mca would charge a call 100 cycles, although the trace has the callee's instructions.
            self.instructions[int(address, 16)] = re.sub(r"^(bl\b.*|blr.*|ret)", "nop", plain)

    def trace(self, cpu: str, *arguments: object) -> list[int]:
        """The addresses that the program executes between its markers."""
        with tempfile.NamedTemporaryFile("r") as log:
            own_code = f"{min(self.instructions):#x}..{max(self.instructions):#x}"
            emulator = ["qemu-aarch64", "-cpu", cpu, "-L", str(SYSROOT), "-singlestep"]
            emulator += ["-d", "exec,nochain", "-dfilter", own_code, "-D", log.name]
            output_of([*emulator, str(self.path), *map(str, arguments)])
            addresses = [int(line.split("/")[1], 16) for line in log]
        first = addresses.index(self.marker)
        return addresses[first : addresses.index(self.marker, first + 1)]

    def cycles(self, cpu: str, addresses: list[int], iterations: int = 1) -> float:
        source = "\n".join(self.instructions[address] for address in addresses)
        report = output_of([*MCA, f"-mcpu={MODELS[cpu]}", f"-iterations={iterations}"], source)
        return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / iterations

    def products(self, address: int) -> int:
        return sum(count for name, count in PRODUCTS.items() if re.match(name, self.instructions[address]))

    def inner_loop(self, addresses: list[int]) -> list[int]:
        """One turn of the loop whose multiplications are executed most often."""
        hottest = Counter(filter(self.products, addresses)).most_common(1)[0][0]
        first = addresses.index(hottest)
        return addresses[first : addresses.index(hottest, first + 1)]


def main() -> None:
    program = Program(Path(sys.argv[1] if sys.argv[1:] else "build-arm") / "tools/benchmark/gemm-once")
    sizes = " | ".join(f"{depth} to {columns} channels" for depth, columns in SIZES)
    print(f"| Multiplications per cycle | Inner loop | {sizes} |\n|---|---|{'---|' * len(SIZES)}")
    for cpu, name in ((cpu, name) for cpu, names in TYPES.items() for name in names):
        traces = [program.trace(cpu, name, ROWS, *size) for size in SIZES]
        loop = program.inner_loop(traces[-1])
        rates = [sum(map(program.products, loop)) / program.cycles(cpu, loop, 200)]
        for (depth, columns), trace in zip(SIZES, traces, strict=True):
            rates.append(ROWS * depth * columns / program.cycles(cpu, trace))
        print(f"| {cpu.title()}, {name} | {' | '.join(f'{rate:.1f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
