"""Random kernels that are mostly control flow: cuts, ragged loops and costly work in between.

They are for the schedules that move events between lanes. They read tests/fixtures/muons.root.
"""

from random import Random

HEAD = """
input float Muon_pt[], MET_pt;
param int width = 37;
output sum total, by_bin(integer(0, 4));
output count marks;
output sum by_key(key(int));
output top few(20, double x);
output max highest;
output rows trail(double x);
const double steps[5] = {0.5, 0.25, 0.75, 0.125, 0.375};

double part(double x) { return x - floor(x); }
double costly(double x) { return part(exp(part(x)) * log(2 + part(3 * x)) + cbrt(x * x + 1)); }
void stir(double *x, const double *y) { if (part(*y * 7) < 0.6) *x = part(*x * 3 + *y); }
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.names = 0
        self.functions: list[str] = []

    def name(self, letter: str) -> str:
        self.names += 1
        return f"{letter}{self.names}"

    def value(self, known: list[str]) -> str:
        pick = self.random.choice
        a, b = pick(known[-3:]), pick(known)
        rare = ["MET_pt", "len(Muon_pt)", "event_number() % 5", f"steps[(int)(5 * part({b}))]"]
        return f"part({a} * 1.7 + {pick([b, b, b, *rare])} * 0.37)"

    def condition(self, known: list[str]) -> str:
        if self.random.random() < 0.15:
            return f"width > {self.random.choice([0, 50])}"
        return f"{self.value(known)} < {self.random.choice([0.1, 0.3, 0.5, 0.8])}"

    def loop(self, known: list[str], ours: list[str], depth: int, exits: list[str]) -> str:
        i, kind = self.name("i"), self.random.randrange(6)
        if kind < 2:  # its rounds are independent, but for a running total
            x, into = self.name("x"), self.random.choice(ours)
            bound = self.random.choice(["< width", "<= 9 + len(Muon_pt)", "< 11", "< len(Muon_pt)"])
            inner = self.block(
                [*(k for k in known if k != into), x], [x], min(depth, 1), ["continue"]
            )
            tail = self.random.choice(["", f"if ({x} < 0.5) ", f"if ({x} > {into}) "])
            return (
                f"for (int {i} = 0; {i} {bound}; {i}++) {{ double {x} = costly({i} + MET_pt);\n"
                f"{inner}{tail}{into} = part({into} * 2 + {x}); }}\n"
            )
        exits = [*exits, "continue", "break"]
        if kind == 2:
            return f"do {{\n{self.block(known, ours, depth, exits)}}} while (uniform() < 0.5);\n"
        if kind == 3:
            inner = self.block([*known, f"Muon_pt[{i}]"], ours, depth, exits)
            return f"for (int {i} = 0; {i} < len(Muon_pt); {i}++) {{\n{inner}}}\n"
        bound = "3" if kind == 4 else f"4 * {self.value(known)}"
        inner = self.block([*known, i], ours, depth, exits)
        return f"for (int {i} = 0; {i} < {bound}; {i}++) {{\n{inner}}}\n"

    def simple(self, known: list[str], ours: list[str], exits: list[str]) -> str:
        pick, value = self.random.choice, self.value(known)
        calls = [f"{f}(&{pick(ours)}, {value});" for f in self.functions]
        return pick(
            [
                *[f"{pick(ours)} = costly({value});"] * 5,
                *[f"if ({self.condition(known)}) {pick(exits)};"] * 3,
                f"{pick(ours)} = part({value} + {pick(['uniform', 'uniformf', 'normal'])}());",
                f"stir(&{pick(ours)}, &{pick(ours)});",
                f"fill({pick(['total', 'highest', 'trail'])}, {value});",
                f"fill(by_bin, 4 * {value}, {self.value(known)});",
                f"fill(marks), fill(by_key, (int)(40 * {value}), {value}),"
                f" fill(few, (int)(9 * {value}), {value});",
                f"assert({value} > LIMIT);",
                *calls,
            ]
        )

    def block(self, known: list[str], ours: list[str], depth: int, exits: list[str]) -> str:
        """`known` may be read, and `ours` written."""
        text = ""
        for _ in range(self.random.randint(1, 3) + (depth > 2)):
            kind = self.random.random() if depth else self.random.uniform(0.55, 1)
            if kind < 0.3:
                text += self.loop(known, ours, depth - 1, exits)
            elif kind < 0.55:
                branches = [self.block(known, ours, depth - 1, exits) for _ in range(2)]
                otherwise = f" else {{\n{branches[1]}}}" * (kind < 0.4)
                text += f"if ({self.condition(known)}) {{\n{branches[0]}}}{otherwise}\n"
            elif kind < 0.63:
                name = self.name("v")
                text += f"double {name} = {self.value(known)};\n"
                known, ours = [*known, name], [*ours, name]
            elif kind < 0.68:
                name, size = self.name("a"), self.random.choice(["3", "len(Muon_pt) + 3"])
                text += f"double {name}[{size}];\n{name}[1] = {self.value(known)};\n"
                element = f"{name}[(int)(3 * part({known[-1]}))]"
                known, ours = [*known, element], [*ours, element]
            else:
                text += self.simple(known, ours, exits) + "\n"
        return text

    def kernel(self) -> str:
        body = self.block(["y", "*x"], ["*x", "y"], 2, ["return"])
        text = f"{HEAD}void helper(double *x, double y) {{\n{body}}}\n"
        self.functions.append("helper")
        body = self.block(["a", "b"], ["a", "b"], 3, ["return"])
        start = "double a = part(MET_pt), b = uniform();"
        return f"{text}void event(void) {{\n{start}\n{body}fill(trail, a + b + uniform());\n}}\n"


def generate(seed: int) -> str:
    """Define LIMIT as -1, or as a small number to make a few events fail."""
    return Writer(seed).kernel()
