"""Small kernels with a sample and integrals, most of which are integrated and not run."""

from .kernel import Kernel, column
from .lean import LEAN_SUPPORT, LeanAuthor
from .tree import DOUBLE

SAMPLERS = ["sobol", "vegas", "flat", None]
SHAPES = [
    "exp(-40 * (point[0] - 0.3) * (point[0] - 0.3)) * (last + 1)",
    "(point[0] + last < 0.7) * (1 + h % 3)",
    "(point[0] - 0.4) / sqrt(last)",
    "1e-200 * exp(-300 * (point[0] + last))",
]


class SampledAuthor(LeanAuthor):
    def write_sampled(self, size: int) -> Kernel:
        width, sampler = self.random.choice([1, 2, 2, 3, 8]), SAMPLERS[self.seed % len(SAMPLERS)]
        words = self.kernel.arguments
        least = 66000 if self.seed % 8 == 5 else 4100  # the strata last only if there are many
        words += ["-n", str(least + self.random.randrange(900) if sampler else 777)]
        words += ["--seed", str(self.random.getrandbits(63))]
        words += ["--sampler", sampler] if sampler else []
        words += ["--rtol", "1e-2"] * bool(sampler and self.chance(0.3))
        words += ["--unweight", "40"] * bool(sampler and self.chance(0.5))
        self.kernel.tree.parts.append(
            f"sample double point[{width}], last;\ntable double samples[][2];\n"
            "output integral total;\noutput rows taken(uint64_t h, double x, double w);\n"
        )
        self.scope = self.scope.plus(
            column("point", DOUBLE, str(width)),
            column("last", DOUBLE),
            column("sample_weight()", DOUBLE),
        )
        self.declare_parameters()
        # A value near the largest double would overflow under its weight.
        values = (x for x in iter(self.sample, None) if not abs(x) > 1e30)
        self.kernel.tables["samples"] = [(next(values), next(values)) for _ in range(128)]
        for text in LEAN_SUPPORT:
            self.declare(text)
        for _ in range(self.random.randint(1, 2)):
            self.declare_kind("integral", self.random.choice(["finite", "integer"]))
        self.kernel.tree.parts.append(self.simulate(size))
        self.kernel.event = (
            "uint64_t h = simulate(double_to_bits(last)); fill(hashes, h);"
            f" fill(total, {self.random.choice(SHAPES)}); fill(taken, h, last, sample_weight());"
        )
        return self.kernel


def generate_sampled(seed: int, size: int) -> Kernel:
    """It fails only if an integral is not finite."""
    author = SampledAuthor("full", seed)
    author.kernel.name = f"sampled-{seed}"
    return author.write_sampled(size)
